// The text that is being labelled, and the selection in it. Nothing here waits for the server.
import { $, element, kbd, onClick, redraw } from "./dom.js";
import { cut, merged, overlaps, relabelled, sameMarks, withMark, withoutMark } from "./marks.js";
import { onState, typeNames } from "./state.js";
import { chip, drawText, quoted } from "./text.js";
import { remember } from "./undo.js";

// `doc` is the server's document, with the `base` marks that it came with and the `newTypes` that were named in it.
// The selection runs between two words, by their indices.
export const sheet = { doc: null, anchor: null, head: null, nests: false, pieces: [] };

const drafts = new Map(JSON.parse(sessionStorage.getItem("drafts") ?? "[]")); // marks that are not saved yet, by text

export const isEdited = (doc) => !sameMarks(doc.marks, doc.base);
export const knownTypes = () => [...new Set([...typeNames(), ...(sheet.doc?.newTypes ?? [])])];

export function keepDraft({ text, base, marks, revision, newTypes }) {
  if (sameMarks(marks, base)) drafts.delete(text);
  else drafts.set(text, { base, marks, revision, newTypes });
  sessionStorage.setItem("drafts", JSON.stringify([...drafts]));
}

export function withTypeRenamed(draft, old, name) {
  const [marks, base] = [draft.marks, draft.base].map((some) => relabelled(some, old, name));
  return { ...draft, marks, base, newTypes: draft.newTypes.filter((other) => other !== old) };
}

export function renameInDrafts(old, name) {
  for (const [text, draft] of [...drafts]) keepDraft({ text, ...withTypeRenamed(draft, old, name) });
}

export const dropDraft = (doc) => keepDraft({ ...doc, marks: doc.base });

// A draft outlasts new predictions. If the text's lesson has changed, the draft's changes are made to that.
export function withDraft(fresh) {
  const doc = { ...fresh, base: fresh.marks, newTypes: [] };
  const draft = drafts.get(doc.text);
  if (!draft) return doc;
  if (draft.revision === doc.revision || !doc.revision) return { ...doc, ...draft, revision: doc.revision };
  return { ...doc, marks: merged(draft.base, draft.marks, doc.marks), newTypes: draft.newTypes };
}

export function show(doc) {
  const isSame = doc?.text === sheet.doc?.text;
  Object.assign(sheet, { doc }, isSame ? {} : { anchor: null, head: null, nests: false });
  if (doc) keepDraft(doc);
  document.dispatchEvent(new CustomEvent("sheet", { detail: { isSame } }));
  draw();
}

export function selectedSpan() {
  if (sheet.head === null) return null;
  const [first, last] = [Math.min(sheet.anchor, sheet.head), Math.max(sheet.anchor, sheet.head)];
  return { start: sheet.doc.words[first][0], end: sheet.doc.words[last][1] };
}

export function select(anchor, head = anchor) {
  const within = (index) => (index === null || !sheet.doc.words.length ? null : Math.max(0, Math.min(index, sheet.doc.words.length - 1)));
  Object.assign(sheet, { anchor: within(anchor), head: within(head) });
  drawSelection();
}

// The whole words that it touches.
export function selectSpan({ start, end }) {
  const { words } = sheet.doc;
  select(words.findIndex((word) => word[1] > start), words.findLastIndex((word) => word[0] < end));
}

export const pieceOf = (word) => sheet.pieces.find((piece) => piece.span.start === sheet.doc.words[word][0]);

export function mark(label, span = selectedSpan()) {
  if (!span || !label) return;
  const { doc, nests } = sheet;
  sheet.nests = false;
  edit(withMark(doc.marks, { ...span, label }, nests), knownTypes().includes(label) ? [] : [label]);
}

export function unmark() {
  const span = selectedSpan();
  if (span) edit(withoutMark(sheet.doc.marks, span), []);
}

export function setNesting(nests) {
  sheet.nests = nests;
  drawSelection();
}

function edit(marks, named) {
  const { doc } = sheet;
  if (!sameMarks(marks, doc.marks)) remember({ doc });
  show({ ...doc, marks, newTypes: [...doc.newTypes, ...named] });
}

function draw() {
  const { doc } = sheet;
  if (!doc) return;
  const names = knownTypes();
  const drawn = JSON.stringify([doc.text, doc.marks, names]);
  if ($("text").drawn !== drawn) sheet.pieces = drawText($("text"), doc.text, doc.marks, { words: doc.words, names });
  $("text").drawn = drawn;
  const offers = doc.suggested.filter((one) => !sameMarks(withMark(doc.marks, one, true), doc.marks));
  const offer = (one, index) => {
    const button = element("button", { title: quoted(doc.text, one) }, `${cut(doc.text, one)} `, chip(one.label), !index && kbd("Y"));
    return onClick(button, () => mark(one.label, { start: one.start, end: one.end }));
  };
  $("suggested").hidden = !offers.length;
  redraw($("suggested"), [doc.text, offers], () => ["Without this lesson, the model would mark ", ...offers.map(offer)]);
  drawSelection();
}

function drawSelection() {
  const span = selectedSpan();
  for (const piece of sheet.pieces) piece.classList.toggle("chosen", Boolean(span) && overlaps(piece.span, span));
  $("text").classList.toggle("nesting", sheet.nests);
  const labels = span ? sheet.doc.marks.filter((one) => overlaps(one, span)).map((one) => one.label) : [];
  redraw($("selected"), [span, labels], () => [span && [cut(sheet.doc.text, span), ...labels].join(", ")]);
}

onState(draw);
