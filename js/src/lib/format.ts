function threeDigits(value: number): string {
  const digits = value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return value.toLocaleString("en-US", {
    minimumFractionDigits: digits,
    maximumFractionDigits: digits,
  });
}

function scaled(value: number | null, step: number, units: string[]): string {
  if (value === null) return "";
  let power = 0;
  while (power < units.length - 1 && value / step ** (power + 1) >= 0.9995) power++;
  return `${power ? threeDigits(value / step ** power) : Math.round(value)} ${units[power]}`;
}

export const duration = (ns: number | null) => scaled(ns, 1000, ["ns", "µs", "ms", "s"]);
export const bytes = (count: number | null) => scaled(count, 1024, ["B", "KiB", "MiB", "GiB"]);
export const rate = (perSecond: number | null, unit: string) =>
  scaled(
    perSecond,
    1000,
    ["", "k", "M", "G", "T", "P"].map((prefix) => `${prefix}${unit}/s`),
  );
export const integer = (value: number | null) => value?.toLocaleString("en-US") ?? "";
export const counted = (count: number, noun: string) =>
  `${integer(count)} ${noun}${count === 1 ? "" : "s"}`;

export const place = (at: { file: string | null; line: number | null }) =>
  [at.file, at.line].filter((part) => part !== null).join(":");

/** Dynamo names the rest of a function after a break `torch_dynamo_resume_in_NAME_at_LINE`. */
export const functionName = (name: string | null) =>
  (name ?? "").replace(/^torch_dynamo_resume_in_(.+)_at_(\d+)$/, "$1, resumed at $2");

/** A library's decorator goes by the class that it wraps. */
export const compileName = (compile: { function: string | null; wraps: string | null }) =>
  compile.wraps ?? functionName(compile.function);

/** Only these may become links: a trace is somebody else's file. */
export const isWebUrl = (url: string | null): url is string => /^https?:\/\//i.test(url ?? "");
