// Marks and type names, without the page. A mark is { start, end, label }, in code points as on the server.
export const cut = (text, { start, end }) => [...text].slice(start, end).join("");
export const overlaps = (one, other) => one.start < other.end && other.start < one.end;
export const sameSpan = (one, other) => one.start === other.start && one.end === other.end;
export const inOrder = (marks) => [...marks].sort((one, other) => one.start - other.start || other.end - one.end);

const holds = (outer, inner) => outer.start <= inner.start && inner.end <= outer.end;
const has = (marks, mark) => marks.some((other) => sameSpan(mark, other) && mark.label === other.label);

export const sameMarks = (some, others) => some.length === others.length && some.every((mark) => has(others, mark));

// A new mark takes the place of those that it overlaps, as most mend an edge. If it `nests`, only of those that it crosses.
export function withMark(marks, mark, nests) {
  nests ||= marks.some((other) => sameSpan(mark, other));
  const stays = (other) => !overlaps(mark, other) || (nests && holds(mark, other) !== holds(other, mark));
  return inOrder([...marks.filter(stays), mark]);
}

// The mark of just this span, or else the innermost around it, or else all that it touches.
export function withoutMark(marks, span) {
  const exact = marks.find((mark) => sameSpan(mark, span));
  const meant = exact ?? inOrder(marks).findLast((mark) => holds(mark, span));
  return marks.filter((mark) => (meant ? mark !== meant : !overlaps(mark, span)));
}

// Their marks, with the changes that led from `base` to mine.
export function merged(base, mine, theirs) {
  const kept = theirs.filter((mark) => has(mine, mark) || !has(base, mark));
  const nests = (mark) => mine.some((other) => other !== mark && overlaps(mark, other));
  return mine.filter((mark) => !has(base, mark)).reduce((marks, mark) => withMark(marks, mark, nests(mark)), kept);
}

// Without a new name, the type's marks go.
export const relabelled = (marks, old, name) =>
  marks.map((mark) => (mark.label === old ? { ...mark, label: name } : mark)).filter((mark) => mark.label);

export const plain = (name) => name.normalize("NFKC").toUpperCase().toLowerCase().replace(/[\s_-]/g, "");

// The types that what was typed may stand for, the likeliest first: the same, a start, a word's start, or a slip.
export function matchingTypes(typed, names) {
  const key = plain(typed);
  const tests = [
    (name) => plain(name) === key,
    (name) => plain(name).startsWith(key),
    (name) => name.split(/[\s_-]/).some((word) => plain(word).startsWith(key)),
    (name) => isSlip(key, plain(name)),
  ];
  return [...new Set(tests.flatMap((test) => names.filter(test)))];
}

// In a short name, or in digits, one other character is a real difference.
function isSlip(typed, name) {
  if (typed === `${name}s`) return true;
  let same = 0;
  while (same < typed.length && typed[same] === name[same]) same++;
  const [one, other] = [typed.slice(same), name.slice(same)];
  if (name.length < 4 || /^\d/.test(one) || /^\d/.test(other)) return false;
  if (one.length > 1 && one[1] + one[0] + one.slice(2) === other) return true;
  return name.length > 4 && (one.slice(1) === other.slice(1) || one.slice(1) === other || one === other.slice(1));
}
