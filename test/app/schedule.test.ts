import { scheduleSchema } from '../../layers/app/settings/schedule';

test.each([
  ['Daily', 'rate(1440 minutes)', 24 * 60],
  ['1min', 'rate(1 minute)', 1],
  ['cron(0 3 * * ? *)', undefined, 24 * 60],
  ['cron(0/15 * * * ? *)', undefined, 15],
  ['cron(0/5 * ? * MON-FRI *)', undefined, 48 * 60 + 5],
  ['cron(0/30 20-2 * * ? *)', undefined, 17 * 60 + 30],
  ['cron(0 0,23 * * ? *)', undefined, 23 * 60],
  ['cron(0 3 ? * FRI-MON *)', undefined, 4 * 24 * 60],
  ['cron(0 3 L * ? *)', undefined, 31 * 24 * 60],
  ['cron(0 3 * JAN-NOV ? *)', undefined, 32 * 24 * 60],
])('%s is read, with its longest gap', (text, expression = text, minutes) => {
  expect(scheduleSchema.parse(text)).toEqual({ expression, periodMs: minutes * 60_000 });
});

test.each(['30s', '0 3 * * *', 'cron(0 3 * * * *)', 'cron(0 3 30 2 ? *)', 'cron(0 3 ? * 0 *)', 'cron(0 24 * * ? *)'])(
  '%s, which EventBridge would refuse or never fire, is refused',
  (text) => expect(() => scheduleSchema.parse(text)).toThrow(/is not a schedule/),
);
