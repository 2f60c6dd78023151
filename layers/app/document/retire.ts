/** Deletes a document's or a group's own objects, so that no audit of this home reports them as `missing`. */
import pMap from 'p-map';
import { randomHex } from '../../base/bytes';
import { catalogSigner } from '../../chain/identity';
import { prefixWithin } from '../../storage/location';
import { isObject, type ObjectInfo, type Store } from '../../storage/store';
import { datasetNames, locationOf } from '../datasets';
import { ownerSecret } from '../keys';
import { commitAmendment } from '../managed';
import type { Workspace } from '../workspace';

const CATALOGS_AT_ONCE = 16;
const DELETES_IN_FLIGHT = 16;

/** The datasets that hold this location, each with the prefix under which it does. */
export async function datasetsOver(
  workspace: Workspace,
  location: string,
): Promise<{ name: string; prefix: string }[]> {
  const look = async (name: string): Promise<{ name: string; prefix: string }[]> => {
    const outer = await locationOf(workspace, name);
    const prefix = outer === undefined ? undefined : prefixWithin(outer, location);
    return prefix === undefined ? [] : [{ name, prefix }];
  };
  return (await pMap(await datasetNames(workspace), look, { concurrency: CATALOGS_AT_ONCE })).flat();
}

async function objectsIn(store: Store): Promise<ObjectInfo[]> {
  const objects = [];
  for await (const listed of store.list()) if (isObject(listed)) objects.push(listed);
  return objects;
}

/** In every dataset of this home that holds the location. */
async function takeOutOfCatalogs(
  workspace: Workspace,
  location: string,
  isGone: (key: string) => boolean,
): Promise<void> {
  const signer = catalogSigner(await ownerSecret(workspace));
  for (const { name, prefix } of await datasetsOver(workspace, location)) {
    const books = await workspace.home.booksOf(name);
    const { catalog } = await books.heads();
    if (!catalog || catalog.body.settings.kind) continue;
    await commitAmendment({ books, signer, now: workspace.now }, catalog, workspace.now(), async ({ body }) => {
      const edits = [];
      for await (const { key } of books.catalog.entriesOf(body).scan({ after: prefix || undefined })) {
        if (!key.startsWith(prefix)) break;
        if (isGone(key.slice(prefix.length))) edits.push({ key, apply: () => undefined });
      }
      // A catalog with a `state` makes each seal look again for its objects just before it commits.
      return { edits, state: body.state ?? randomHex(32) };
    });
  }
}

/** Out of the catalog, out of the store, and out of the catalog again, in case a seal entered one in between. */
export async function retire(
  workspace: Workspace,
  store: Store,
  isGone: (key: string) => boolean,
  isToDelete = isGone,
): Promise<{ deleted: ObjectInfo[]; kept: ObjectInfo[] }> {
  await takeOutOfCatalogs(workspace, store.location, isGone);
  const objects = await objectsIn(store);
  const deleted = objects.filter(({ key }) => isToDelete(key));
  await pMap(deleted, ({ key }) => store.delete(key), { concurrency: DELETES_IN_FLIGHT });
  await takeOutOfCatalogs(workspace, store.location, isGone);
  return { deleted, kept: objects.filter(({ key }) => !isToDelete(key)) };
}
