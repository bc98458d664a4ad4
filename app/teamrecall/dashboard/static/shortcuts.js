// Keys, and the editor's live preview. Every page works without this.
'use strict';

document.addEventListener('keydown', event => {
  if (event.isComposing || event.repeat) return;
  const field = event.target.closest('input:not([type=checkbox], [type=radio]), textarea, select');
  const isPlain = !(event.ctrlKey || event.metaKey || event.altKey);
  if (field && event.key === 'Escape') return field.blur();
  if (field && event.key === 'Enter' && (event.ctrlKey || event.metaKey)) {
    return field.form?.querySelector('button.primary')?.click();
  }
  const target = !field && isPlain && document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  if (!target) return;
  event.preventDefault();
  if (target.matches('input, textarea')) target.focus(); else target.click();
});

// What a form did is said once, and not again after a reload or to whoever gets the link.
const address = new URL(location);
if (address.searchParams.has('done')) {
  for (const name of ['done', 'undo']) address.searchParams.delete(name);
  history.replaceState(null, '', address);
}

// Moving on in the inbox would drop an edit of a draft.
const draft = document.getElementById('draft')?.closest('form');
if (draft) {
  let isEdited = false;
  draft.addEventListener('input', () => { isEdited = true; });
  draft.addEventListener('submit', () => { isEdited = false; });
  addEventListener('beforeunload', event => { if (isEdited) event.preventDefault(); });
}

const preview = document.getElementById('preview');
if (preview) {
  const PAUSE = 250; // ms
  const form = preview.closest('form');
  let timer, latest = 0;
  const refresh = async () => {
    const number = ++latest;
    const body = new URLSearchParams(['form_key', 'title', 'body'].map(name => [name, form.elements[name].value]));
    const reply = await fetch('/dashboard/preview', {method: 'POST', body}).catch(() => null);
    const html = reply?.ok && await reply.text();
    preview.classList.toggle('behind', html === false || html === undefined);
    if (typeof html === 'string' && number === latest) preview.innerHTML = html;
  };
  form.addEventListener('input', () => { clearTimeout(timer); timer = setTimeout(refresh, PAUSE); });
  addEventListener('pageshow', () => form.elements.body.value !== form.elements.body.defaultValue && refresh());
}
