// Has a running worker take all its dead letters through the sink once more, as `kubectl sluice redrive` does.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Topic } from './broker.ts';
import { type Contender, sluiceCommand } from './contender.ts';
import { until } from './measure.ts';

export async function redrive({ name: consumer, topic: { broker }, program }: Contender): Promise<void> {
  const letters = new Topic(broker, `${consumer}.dead-letters`, 1, { payloads: [] });
  const count = await letters.countMessages();
  const [file = '', ...args] = sluiceCommand();
  const command = spawn(file, [...args, 'dead-letters', 'redrive', '-f', '-'], {
    env: { ...process.env, ...program.env },
    stdio: ['pipe', 'ignore', 2],
  });
  command.stdin!.end(program.input);
  assert.deepEqual(await once(command, 'exit'), [0, null]);
  await until(`the redrive of ${consumer}`, async () => (await letters.committedBy(consumer)) >= count);
}
