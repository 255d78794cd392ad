"""What the compile explorer sends to the browser."""
