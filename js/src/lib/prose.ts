/** A sentence cut at its backticks. The parts at odd positions are code. */
export const splitCode = (text: string) => text.split(/``?([^`\n]+)``?/);

/** Words cut around figures that must stay on one line with their unit, at the odd positions. */
export const splitFigures = (text: string) => text.split(/(\d+ (?:[nµm]?s|(?:[KMGT]i)?B)\b)/);
