// Every page, by its name in the address.

import { page as activity } from "./activity.js";
import { page as agents } from "./agents.js";
import { page as archive } from "./archive.js";
import { page as dashboard } from "./dashboard.js";
import { page as erasures } from "./erasures.js";
import { page as importing } from "./import.js";
import { page as inbox } from "./inbox.js";
import { page as keys } from "./keys.js";
import { page as notifications } from "./notifications.js";
import { page as objects } from "./objects.js";
import { page as people } from "./people.js";
import { page as relations } from "./relations.js";
import { page as rules } from "./rules.js";
import { page as webhooks } from "./webhooks.js";

export const PAGE_BY_NAME = {
  activity,
  agents,
  archive,
  dashboard,
  erasures,
  import: importing,
  inbox,
  keys,
  notifications,
  objects,
  people,
  relations,
  rules,
  webhooks,
};
