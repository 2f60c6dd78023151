/** The report that a deployment writes on the first of each month. */
import { monthOf } from '../../../cost/usage-log';
import { startOf } from '../../../report/calendar';
import { renderReport, REPORT_FORMATS, type ReportFormat } from '../../../report/formats';
import { summaryOf } from '../../../report/summary';
import { childLocation } from '../../../storage/location';
import { monthsReport } from '../../costs/report';
import type { Workspace } from '../../workspace';
import { senderOf } from '../description/deployment';

/** SES takes a message of 10 MB, after base64 has added over a third. */
const MAX_ATTACHED_BYTES = 7_000_000;

export interface Attachment {
  readonly filename: string;
  readonly contentType: string;
  readonly content: Buffer;
}

export interface Email {
  readonly from: string;
  readonly to: string[];
  readonly subject: string;
  readonly text: string;
  readonly attachments: Attachment[];
}

/** Stores the report of the month before `dueMs`. Returns its email, unless there is nobody to send it to. */
export async function writeMonthlyReport(workspace: Workspace, dueMs: number): Promise<Email | undefined> {
  const { home, config } = workspace;
  // Until the first seal there is nothing to report on.
  if (!(await home.findIdentity())) return undefined;
  const month = monthOf(startOf(monthOf(dueMs), -1));
  const report = await monthsReport(workspace, { month });
  const folder = `reports/${month}/`;
  const attachments: Attachment[] = [];
  const tooLarge: string[] = [];
  let roomBytes = MAX_ATTACHED_BYTES;
  for (const [format, { extension, contentType }] of Object.entries(REPORT_FORMATS)) {
    const filename = `safeaudit-${month}.${extension}`;
    const content = Buffer.from(await renderReport(report, format as ReportFormat));
    await (await home.store()).put(folder + filename, content);
    if (content.length > roomBytes) {
      tooLarge.push(filename);
      continue;
    }
    roomBytes -= content.length;
    attachments.push({ filename, contentType, content });
  }

  const from = senderOf(config);
  if (from === undefined) return undefined;
  const { subject, body } = summaryOf(report);
  const lines = [
    body,
    `Open safeaudit-${month}.html in a browser for the charts, or safeaudit-${month}.csv in a spreadsheet for every charge.`,
    'The .focus.csv and .json files hold the same charges for cost tools and scripts.',
    `All four are kept in ${childLocation(home.location, folder)}`,
    ...tooLarge.map((filename) => `${filename} is too large to attach.`),
  ];
  return { from, to: config.reports!.to!, subject, text: `${lines.join('\n')}\n`, attachments };
}
