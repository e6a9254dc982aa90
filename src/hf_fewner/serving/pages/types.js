// Adding, renaming, merging and dropping types, and their lists and patterns.
import { send } from "./api.js";
import { closeDialog, openDialog } from "./dialogs.js";
import { $, element, onClick } from "./dom.js";
import { reread } from "./labelling.js";
import { plain } from "./marks.js";
import { say } from "./notices.js";
import { renameInDrafts, sheet, show, withTypeRenamed } from "./sheet.js";
import { change, typeNames } from "./state.js";
import { isBusy, perform } from "./tasks.js";
import { remember } from "./undo.js";
import { refocus } from "./views.js";

let edited = null; // { name, revision }

async function changeTypes(method, body, what, done, newName = body.name) {
  const { undo } = await change(method, "types", body);
  const { doc } = sheet;
  closeDialog($("type-dialog"));
  if (!undo) return;
  remember({ doc, key: undo, what, stays: true });
  say(done);
  renameInDrafts(body.name, newName);
  if (doc) show(withTypeRenamed(doc, body.name, newName));
  await reread();
  document.dispatchEvent(new Event("returned"));
}

export function editType(name) {
  perform("edit type", async () => {
    const { entries, patterns, revision } = await send("POST", "page/rules", { name });
    edited = { name, revision };
    $("type-title").textContent = $("type-name").value = name;
    $("type-entries").value = entries.join("\n");
    $("type-patterns").value = patterns.join("\n");
    $("type-names").replaceChildren(...others().map((value) => element("option", { value })));
    $("type-name").oninput();
    openDialog($("type-dialog"), $("type-name"));
    $("type-name").select();
  });
}

const others = () => typeNames().filter((name) => name !== edited.name);

let mergeTarget; // as the button says, since another tab may add a type meanwhile

$("type-name").oninput = () => {
  mergeTarget = others().find((name) => plain(name) === plain($("type-name").value));
  $("type-save").textContent = mergeTarget ? `Merge into ${mergeTarget}` : "Save";
};

$("type-form").onsubmit = (event) => {
  event.preventDefault();
  if (isBusy()) return;
  const [{ name }, newName] = [edited, mergeTarget ?? $("type-name").value.trim()];
  const [entries, patterns] = ["type-entries", "type-patterns"].map((id) => $(id).value.split("\n"));
  const body = { ...edited, new_name: newName, merge: Boolean(mergeTarget), entries, patterns };
  const done = newName === name ? `Changed ${name}` : mergeTarget ? `Merged ${name} into ${newName}` : `Renamed ${name} to ${newName}`;
  perform(`type ${name}`, () => changeTypes("PUT", body, `the change of ${name}`, done, newName));
};

onClick($("type-drop"), () => {
  const { name } = edited;
  const done = `Dropped ${name} with its marks. Undo brings them back.`;
  if (!isBusy()) perform(`type ${name}`, () => changeTypes("DELETE", { name }, `the drop of ${name}`, done, null));
});

$("adder").onsubmit = (event) => {
  event.preventDefault();
  const names = $("new-type").value.split(",").map((name) => name.trim()).filter(Boolean);
  $("new-type").value = "";
  if (!names.length) refocus();
  for (const name of names) perform(`type ${name}`, () => changeTypes("POST", { name }, `the type ${name}`, `Added ${name}`));
};
