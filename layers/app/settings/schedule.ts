/** How often a deployed dataset is audited. */
import { Cron } from 'croner';
import { z } from 'zod';
import { DAY_MS, MINUTE_MS } from '../../base/time';
import { durationSchema } from './units';

const NAMED: Record<string, string> = { hourly: '1h', daily: '1d', weekly: '7d', monthly: '30d' };
/** Enough days with a run to meet the longest gap: two months of them, or over a year where months differ. */
const DAYS_LOOKED_AT = { everyMonth: 62, someMonths: 400 };
/** Fixed, so that a schedule's period is the same at every deployment. */
const START_MS = Date.UTC(2024, 0, 1);
const AS_EVENTBRIDGE = { utcOffset: 0, alternativeWeekdays: true, sloppyRanges: true };

export interface Schedule {
  /** For an EventBridge rule. */
  readonly expression: string;
  /** The longest time between two runs. */
  readonly periodMs: number;
}

function rateOf(text: string): Schedule | undefined {
  const periodMs = durationSchema.safeParse(Object.hasOwn(NAMED, text) ? NAMED[text] : text).data;
  if (!periodMs || periodMs % MINUTE_MS !== 0) return undefined;
  const minutes = periodMs / MINUTE_MS;
  return { expression: `rate(${minutes} minute${minutes === 1 ? '' : 's'})`, periodMs };
}

function firingsOf(pattern: string, count: number, stopAt?: Date): number[] {
  const cron = new Cron(pattern, { ...AS_EVENTBRIDGE, stopAt });
  return cron.nextRuns(count, new Date(START_MS - 1)).map((run) => run.getTime());
}

function gapsIn(times: readonly number[]): number[] {
  return times.slice(1).map((time, i) => time - times[i]!);
}

/** Days and times are taken apart, as a schedule may fire thousands of times before its first day off. */
function longestGapMs([minute, hour, day, month, weekday]: readonly string[]): number | undefined {
  const hours = hour!.replace(/(\d+)-(\d+)(?=,|$)/g, (range, from, to) => (+from > +to ? `${from}-23,0-${to}` : range));
  const times = firingsOf(`${minute} ${hours} * * *`, DAY_MS / MINUTE_MS, new Date(START_MS + DAY_MS - 1));
  const count = DAYS_LOOKED_AT[month === '*' ? 'everyMonth' : 'someMonths'];
  const days = firingsOf(`0 0 ${day} ${month} ${weekday}`.replace('?', '*'), count);
  if (days.length < 2) return undefined;
  return Math.max(...gapsIn(times), Math.max(...gapsIn(days)) - (times.at(-1)! - times[0]!));
}

/** EventBridge's six fields, of which exactly one of the two days is "?". */
function cronOf(text: string): Schedule | undefined {
  const fields = /^cron\((.*)\)$/.exec(text)?.[1]?.toUpperCase().trim().split(/\s+/);
  if (fields?.length !== 6 || (fields[2] === '?') === (fields[4] === '?') || fields[5] !== '*') return undefined;
  try {
    const periodMs = longestGapMs(fields);
    return periodMs ? { expression: `cron(${fields.join(' ')})`, periodMs } : undefined;
  } catch {
    return undefined;
  }
}

/** Null for "off". */
export const scheduleSchema = z.string().transform((typed, context): Schedule | null => {
  const text = typed.trim().toLowerCase();
  const schedule = text === 'off' ? null : (rateOf(text) ?? cronOf(text));
  if (schedule !== undefined) return schedule;
  const expected =
    'hourly, daily, weekly, monthly, off, a duration in whole minutes such as 6h, or a UTC cron(0 3 * * ? *)';
  context.addIssue({ code: 'custom', message: `"${typed}" is not a schedule. Use ${expected}` });
  return z.NEVER;
});
