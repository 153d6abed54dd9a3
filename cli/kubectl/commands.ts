// The commands of `kubectl sluice`. Each names a resource in the cluster, where `sluice` takes a manifest.
import { Command, InvalidArgumentError } from 'commander';
import { PAUSED } from '../../crds/workload.ts';
import { counted } from '../terminal.ts';
import { UsageError } from '../usage-error.ts';
import type { ClusterOptions, Resource } from './resource.ts';

interface ReplayOptions {
  readonly to: string;
  readonly topic?: string;
  readonly partition?: number;
  readonly dryRun?: boolean;
}

function partitionNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text.trim())) throw new InvalidArgumentError('Give one whole number, from 0.');
  return Number(text);
}

async function replay(resource: Resource, { to, topic, partition, dryRun }: ReplayOptions): Promise<void> {
  const { kind, metadata } = resource.stored;
  if (kind === 'BigQuerySource')
    throw new UsageError('A BigQuerySource has no offsets. queries[].rerun starts a query again.');
  if (metadata.annotations?.[PAUSED] === 'true' && !dryRun)
    throw new UsageError(
      `The operator stops no worker of a paused sink. Remove its annotation ${PAUSED} first.`,
    );
  const id = new Date().toISOString();
  // A null takes out what an earlier request left.
  const request = {
    id,
    to,
    topic: topic ?? null,
    partition: partition ?? null,
    dryRun: dryRun ?? null,
  };
  await resource.patch({ spec: { replay: request } });
  const { repeated, skipped } = await resource.until('the replay', ({ metadata, status }) => {
    const failure = status?.conditions?.find(
      (each) => each.reason === 'ReplayFailed' && each.observedGeneration === metadata.generation,
    );
    if (failure) throw new UsageError(failure.message);
    return [status?.replay, status?.replayDryRun].find((each) => each?.id === id);
  });
  const effect = `${counted(repeated ?? 0, 'message')} ${dryRun ? 'would be' : 'will be'} stored again, and ${skipped ?? 0} skipped.`;
  console.log(dryRun ? `${effect} Nothing was changed.` : `${effect} To go back, replay with --to previous.`);
}

export const program = new Command('kubectl sluice')
  .description('Looks into and steers the sinks and sources of a cluster.')
  .exitOverride();

function command<Options>(
  name: string,
  description: string,
  action: (resource: Resource, options: Options, rest: string[]) => Promise<void>,
): Command {
  return program
    .command(name)
    .description(description)
    .argument('<name>', 'the resource, as NAME or KIND/NAME')
    .option('-n, --namespace <namespace>', 'by default that of the present context')
    .option('--context <name>', 'the context of the kubeconfig')
    .option('--kubeconfig <file>', 'the kubeconfig')
    .action(async function (this: Command) {
      const [target = '', ...rest] = this.args;
      const { Resource } = await import('./resource.ts');
      await action(await Resource.find(target, this.opts<ClusterOptions>()), this.opts() as Options, rest);
    });
}

/** Passes its other arguments on to a `sluice` command that runs in the cluster. */
function forwarded(name: string, description: string, words: (rest: string[]) => string[]): void {
  command(name, description, (resource, _options, rest) => resource.runInConsole(words(rest)))
    .argument('[arguments...]', `after the name, as for \`sluice ${words([]).join(' ')}\``)
    .allowUnknownOption();
}

command(
  'status',
  'show what was read, stored, skipped and rejected, and the lag of each partition',
  async (resource) => (await import('./status.ts')).showStatus(resource),
);
forwarded('dead-letters', 'list the dead letters; or after the name, show or discard them', (rest) =>
  /^[a-z]/.test(rest[0] ?? '') ? ['dead-letters', ...rest] : ['dead-letters', 'list', ...rest],
);
forwarded('redrive', 'have the sink try its dead letters again', (rest) => [
  'dead-letters',
  'redrive',
  ...rest,
]);
command('replay', 'move the offsets, with the workers stopped meanwhile', replay)
  .requiredOption(
    '--to <start>',
    'earliest, latest, a time such as 2026-01-31T08:00:00Z, an offset, or previous',
  )
  .option('--topic <name>', 'only this topic')
  .option('--partition <number>', 'only this partition', partitionNumber)
  .option('--dry-run', 'only say how many messages would be repeated or skipped');
forwarded('offsets', "show each partition's stored offset and lag", (rest) => ['offsets', 'show', ...rest]);
forwarded('plan', 'show what the newest messages would become, and write nothing', (rest) => [
  'plan',
  ...rest,
]);
forwarded('verify', "check that BigQuery behaves as Sluice assumes, under the workers' identity", (rest) => [
  'verify',
  ...rest,
]);
for (const [name, suspend] of [
  ['suspend', true],
  ['resume', false],
] as const) {
  command(name, `${suspend ? 'stop' : 'start'} the workers; the offsets are kept`, async (resource) => {
    await resource.patch({ spec: { suspend } });
    console.log(`${resource.name} is ${suspend ? 'suspended' : 'resumed'}.`);
  });
}
command('logs', "show the workers' logs", (resource, _options, rest) =>
  resource.passThrough([
    'logs',
    resource.selector('worker'),
    '--container=worker',
    '--prefix',
    '--tail=100',
    '--max-log-requests=256',
    ...rest,
  ]),
)
  .argument('[arguments...]', 'after the name, as for `kubectl logs`')
  .allowUnknownOption();
