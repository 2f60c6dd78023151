/** Months and days, in UTC, as clouds bill them. */
import { DAY_MS } from '../base/time';
import { monthOf, requireMonth } from '../cost/usage-log';

/** The first moment of the month, or of one that many months later. */
export function startOf(month: string, monthsLater = 0): number {
  const [year, number] = month.split('-').map(Number);
  return Date.UTC(year!, number! - 1 + monthsLater);
}

/** `count` months, oldest first, ending in this one. */
export function monthsUpTo(month: string, count: number): string[] {
  requireMonth(month);
  return Array.from({ length: count }, (_, i) => monthOf(startOf(month, i + 1 - count)));
}

export function daysIn(month: string): number {
  return (startOf(month, 1) - startOf(month)) / DAY_MS;
}

/** Counted from 0, and held within the month. */
export function dayIn(month: string, ms: number): number {
  return Math.min(daysIn(month) - 1, Math.max(0, Math.floor((ms - startOf(month)) / DAY_MS)));
}

export function formatDate(ms: number, parts: Intl.DateTimeFormatOptions): string {
  return new Date(ms).toLocaleDateString('en-GB', { ...parts, timeZone: 'UTC' });
}

export function monthName(month: string): string {
  return formatDate(startOf(month), { month: 'long', year: 'numeric' });
}
