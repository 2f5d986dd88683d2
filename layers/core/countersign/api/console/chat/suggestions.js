import { t } from "../lib/i18n.js";

/** First requests that this person may make, and that the offline grammar understands too. */
export function suggestions({ me, object, objects }) {
  const name = (object ?? objects[0])?.name;
  const may = (permission) => me.permissions.includes(permission);
  return [
    name && may("object.update") && t("Add a Budget field to {name}", { name }),
    name && t("What fields does {name} have?", { name }),
    may("object.create") && t("Build me a real-estate system"),
    t("List objects"),
  ].filter(Boolean);
}
