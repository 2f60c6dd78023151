import { SendRawEmailCommand, SESClient } from '@aws-sdk/client-ses';
import MailComposer from 'nodemailer/lib/mail-composer';
import type { Email } from '../../layers/app/deployed/costs/monthly-report';
import { ask, clientConfig } from '../../layers/cloud/aws/client';

export async function send(email: Email): Promise<void> {
  const Data = await new MailComposer(email).compile().build();
  const command = new SendRawEmailCommand({ Source: email.from, Destinations: email.to, RawMessage: { Data } });
  await ask(
    `send the report from ${email.from}, which SES must have verified`,
    new SESClient(clientConfig()).send(command),
  );
}
