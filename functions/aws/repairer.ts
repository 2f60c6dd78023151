/** Rebuilds a vault's damaged shares. It needs the owner's secret for their tags, and can change no catalog. */
import { parse } from '@aws-lambda-powertools/parser';
import { z } from 'zod';
import { repairVault } from '../../layers/app/deployed/runs/repair-run';
import { stateSchema } from '../../layers/app/deployed/runs/state';
import { label, logger, observed, workspaceFor } from './runtime';
import { keyringOf } from './secret';

const eventSchema = z.object({ action: z.literal('repair'), state: stateSchema });

export const handler = observed(async (event, deadlineMs) => {
  const { action, state } = parse(event, undefined, eventSchema);
  label({ ...state, action });
  const workspace = await workspaceFor(state.dataset, { keyring: keyringOf('owner') });
  const after = await repairVault(workspace, state, deadlineMs);
  logger.info('The repair has stopped', { ...after.repair, next: after.next, shortfall: after.repairError?.Cause });
  return after;
});
