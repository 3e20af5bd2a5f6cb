// Parses failure messages.

const CITATION_LINE = /^\((specification: .*|(API specification|OpenCL C) [\d.]+)\)$/;
// A string as Python's repr() writes it. It may contain the separators of its line.
const QUOTED_VALUE = /^('([^'\\]|\\.)*'|"([^"\\]|\\.)*")/;

// Splits `text` at the first `separator` that follows its leading string, if it has one.
function splitAfterValue(text, separator) {
  const index = text.indexOf(separator, text.match(QUOTED_VALUE)?.[0].length ?? 0);
  return index < 0 ? [text, ""] : [text.slice(0, index), text.slice(index + separator.length)];
}

// Parses "SUBJECT: expected A, got B: REASON". Returns null for any other line.
function parseMismatch(line) {
  const match = line.match(/(^ *|[:;] |(?<=\]) )expected /);
  if (!match) return null;
  const [expected, rest] = splitAfterValue(line.slice(match.index + match[0].length), ", got ");
  const [actual, reason] = splitAfterValue(rest, ": ");
  return rest ? {subject: line.slice(0, match.index).trim(), expected, actual, reason} : null;
}

// Extracts mismatches, the log of a failed build, and the sections that messages of formats 1 and 2 cite.
function parseMessage(message = "") {
  const text = [],
    values = [];
  let log;
  for (const line of message.split("\n").filter(line => !CITATION_LINE.test(line))) {
    const mismatch = !log && parseMismatch(line);
    if (mismatch) values.push(mismatch);
    else (log && !line.startsWith("call: ") ? log : text).push(line);
    if (!log && !mismatch && /cl(Build|Compile|Link)Program failed with /.test(line)) log = [];
  }
  const sections = message.match(/(?<=\()(API specification|API|OpenCL C) \d+(\.\d+)+(?=[),;])/g);
  return {text: text.join("\n").trim(), values, log: log?.join("\n"), sections: [...new Set(sections)]};
}

const removeBitPatterns = text => text.replace(/ \(0x[0-9a-f]+\)/g, "");

// Returns the first mismatch, else the first compiler error, else the first line of the message.
function summarizeMessage(cell, includeSubject = true) {
  const {text, values, log} = parseMessage(cell.message);
  if (values.length) {
    const [{subject, expected, actual}] = values;
    return removeBitPatterns(`${includeSubject && subject ? `${subject}: ` : ""}expected ${expected}, got ${actual}`);
  }
  return (log?.split("\n").find(line => /error/i.test(line)) ?? text.split("\n")[0]).slice(0, 300);
}
