"""Sample data: the documents of an invented parcel service, and model-labelled prompts. No weight is fitted on them."""

_STEPS = {
    1: ("Sign-in", "Sign in as the demo courier, and check that today's route is shown."),
    2: ("Label printing", "Print a label, and check that the barcode scans from thirty centimetres."),
    3: ("Address search", "Type half a postcode, and check that five suggestions appear."),
    4: ("Offline scanning", "Switch to flight mode, scan three parcels, and check that they upload on reconnecting."),
    5: ("Signature capture", "Draw a signature, rotate the phone, and check that the drawing is kept."),
    6: ("Locker timeout", "Leave the locker door open for ninety seconds, and check that the buzzer sounds twice."),
}
_FILLER = " Write down the build number and the device, and attach a screenshot to the result. " * 3

DOCUMENTS = {
    "README.md": "# Parcelo\n\nParcelo is the friendliest way to send a parcel. With Parcelo, couriers love their day."
    "\n\n## Why Parcelo\n\nParcelo is fast, Parcelo is green, and Parcelo is at https://parcelo.example/app.",
    "CONTRIBUTING.md": "# Contributing\n\n## Commit messages\n\nThe commit message format is `area: summary`, in the"
    " imperative.\n\n## Running the tests\n\nRun the tests with `just check`; it starts the database itself.\n\n"
    + "".join(
        f"## Review step {n}\n\nA Parcelo maintainer reads part {n} of the change.{_FILLER}\n\n" for n in range(6)
    ),
    "docs/manual-testing-guide.md": "# Manual testing guide\n\n"
    + "".join(f"## Test {n}: {name}\n\n{step}{_FILLER}\n\n" for n, (name, step) in _STEPS.items()),
    "docs/accessibility.md": "# a11y selectors\n\nIn Parcelo, find elements by role, and give icons an a11y label.",
    "docs/runbooks/carrier-webhooks.md": "# Carrier webhooks\n\nCarriers send the same tracking webhook up to five"
    " times. Deduplicate on the carrier's event id before you update a shipment, or customers get five e-mails.",
    "docs/labels.md": "# 送り状の印刷\n\n送り状の PDF はフォントを埋め込まないと、ラベルプリンタで文字化けする。",
    "docs/migrations.md": "# Migrations\n\nThe shipments table has forty million rows. Add an index to it only with"
    " `CREATE INDEX CONCURRENTLY`, outside a transaction, or Parcelo stops taking orders.",
    "docs/weights.md": "# Weights\n\nParcel weights are stored in whole grams. Never use floats for a weight.",
    "docs/timezones.md": "# Delivery windows\n\nA delivery window is stored in the depot's time zone, not in UTC.",
    "docs/geocoding.md": "# Geocoding quota\n\nThe geocoder allows fifty requests a second. Parcelo caches addresses.",
}

# Each with the document that would help.
TASKS = {
    "customers get the tracking e-mail several times, fix the carrier webhook handler": "carrier-webhooks",
    "add an index on shipments.depot_id": "migrations",
    "ラベルプリンタで送り状が文字化けするので直して": "labels",
    "add a weight field to the parcel form and store it": "weights",
    "the delivery window is off by an hour for the Lisbon depot": "timezones",
    "write a script that geocodes all our old addresses": "geocoding",
    "What is the commit message format?": "CONTRIBUTING",
    "how do I run the tests?": "CONTRIBUTING",
}
# No document would help with these.
STEERING = (
    *("y", "2", "ok, go on", "that didn't work", "commit this and push", "rename the variable", "make it shorter"),
    *("why did you change that?", "undo the last edit", "looks good, open a PR", "続けて", "もう少し短くして"),
    *("start Parcelo", "open https://parcelo.example/app", "the button should be blue", "remove the unused import"),
)
