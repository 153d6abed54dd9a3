// The `sluice` command. A subcommand's code is loaded only once it has been asked for.
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { Command, Option } from 'commander';
import { UsageError } from './usage-error.ts';
import { inlineMore, keepHeapSmall } from './v8.ts';

export const program = new Command('sluice')
  .description('Moves Apache Iggy topics into BigQuery, and loses nothing.')
  .version(createRequire(import.meta.url)('#package').version)
  .exitOverride();

/** Call it before any slow import, since a container's first process ignores a signal that has no handler. */
function stopSignal(): AbortSignal {
  const stop = new AbortController();
  // A terminal and npm both pass Ctrl-C on, so a second signal does not mean impatience.
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => stop.abort());
  return stop.signal;
}

function repeated(value: string, earlier: string[] | undefined): string[] {
  return [...(earlier ?? []), value];
}

function withManifest(command: Command): Command {
  return command
    .requiredOption(
      '-f, --file <file>',
      'the manifest, or - for standard input; repeat it for the Secrets and ConfigMaps that it refers to',
      repeated,
    )
    .option('--mounts <folder>', 'a folder that holds secrets/NAME/KEY and configmaps/NAME/KEY')
    .option('--sandbox [port]', "use a running `sluice sandbox` in place of the manifest's servers");
}

function withMessages(command: Command): Command {
  return command
    .argument('<messages>', 'a file with one message a line, or - for standard input')
    .option(
      '-f, --file <file>',
      'a manifest whose settings apply; repeat it for its Secrets and ConfigMaps',
      repeated,
    )
    .option('--mounts <folder>', 'a folder that holds secrets/NAME/KEY and configmaps/NAME/KEY')
    .option('--table <name>', 'one table of a sink with routes; needed where a route has its own schema')
    .option(
      '--base64',
      'each line is one message in base64, as it always is for Protobuf, Avro and compression',
    );
}

function withPartitions(command: Command): Command {
  return withManifest(command)
    .option('--topic <name>', 'only this topic')
    .option('--partition <number>', 'only this partition');
}

program
  .command('demo')
  .description('move sample messages through the real worker, between local stand-ins')
  .action(async () => (await import('./demo.ts')).demo());

const sandbox = program
  .command('sandbox')
  .description('try your own sink on local stand-ins: sluice sandbox -f SINK.yaml [--schema FILE]');

function sandboxCommand(name: string, options?: { isDefault: boolean }): Command {
  return sandbox.command(name, options).option('--port <number>', "the sandbox's port (default: 9470)");
}

sandboxCommand('start', { isDefault: true })
  .description("run the stand-ins, with a sink's tables and its topics, of one partition each")
  .option('-f, --file <file>', 'the manifest; by default an example', repeated)
  .option(
    '--schema <[table=]file>',
    'what `bq show --schema` prints, for all tables or for one; not needed with bigquery.schema',
    repeated,
  )
  .action(async (options) => {
    const stop = stopSignal();
    await (await import('./sandbox.ts')).sandbox(options, stop);
  });

sandboxCommand('send')
  .description(
    'put messages into a topic of the sandbox, from base64 if the sink reads Protobuf, Avro or compressed payloads',
  )
  .argument('<messages>', 'a file with one message a line, or - for standard input')
  .option('--topic <name>', 'needed if the sink has several; a new one that matches topicPattern is created')
  .option('--header <key=value>', 'a header for each message; may be repeated', repeated)
  .action(async (messages, options) => (await import('./sandbox/client.ts')).send(messages, options));

sandboxCommand('sql')
  .description("query the sandbox's tables")
  .argument('<query>', "in DuckDB's SQL, with BigQuery's table names")
  .option('--json', 'print one line of JSON a row')
  .action(async (query, options) => (await import('./sandbox/client.ts')).sql(query, options));

withManifest(program.command('run'))
  .description('run one worker, with no cluster, until SIGINT or SIGTERM drains it')
  .option(
    '--shard <index/count>',
    "the share of the partitions, or of a source's queries, that this worker takes",
    '0/1',
  )
  .option(
    '--listen <host:port>',
    'where /healthz, /readyz, /status and /metrics are served',
    '127.0.0.1:9464',
  )
  .action(async (options) => {
    const stop = stopSignal();
    keepHeapSmall(50);
    inlineMore();
    await (await import('./run.ts')).run(options, stop);
  });

program
  .command('operator')
  .description('run the Kubernetes operator; the chart sets its environment')
  .action(async () => {
    const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
    if (major < 22 || (major === 22 && minor < 19)) {
      throw new UsageError(
        `sluice operator needs Node 22.19 or newer, and this is Node ${process.versions.node}.`,
      );
    }
    const stop = stopSignal();
    keepHeapSmall(30);
    await (await import('./operator.ts')).operator(stop);
  });

withMessages(program.command('check'))
  .description('try messages on a table schema, with no server')
  .option(
    '--schema <file>',
    "what `bq show --schema` prints, a whole table resource, or a ScopeDB table definition; by default the manifest's",
  )
  .option('--json', 'print one line of JSON a message')
  .action(async (messages, options) => (await import('./check.ts')).check(messages, options));

withMessages(program.command('infer'))
  .description('print the columns that schema.evolve would give these messages')
  .option('--json', 'print them as `bq show --schema` would')
  .action(async (messages, options) => (await import('./infer.ts')).infer(messages, options));

withManifest(program.command('plan'))
  .description('say what a sink would do, from its real topics and tables; it writes nothing')
  .option('--json', 'print JSON')
  .action(async (options) => (await import('./plan.ts')).plan(options));

program
  .command('verify')
  .description('check on scratch tables that your BigQuery behaves as Sluice assumes')
  .option('--project <id>', "the Google Cloud project; by default the manifest's")
  .option('--dataset <name>', "an existing dataset for the scratch tables; by default the manifest's")
  .option(
    '-f, --file <file>',
    'a manifest that gives the project, dataset and credentials; repeat it for its Secrets',
    repeated,
  )
  .option('--mounts <folder>', 'a folder that holds secrets/NAME/KEY and configmaps/NAME/KEY')
  .option('--only <check>', 'run only this check, named as in the output; may be repeated', repeated)
  .option('--json', 'print JSON for a bug report, without the names of the project, dataset and account')
  .action(async (options) => {
    const stop = stopSignal();
    keepHeapSmall(50);
    await (await import('./verify.ts')).verify(options, stop);
  });

program
  .command('import')
  .description("turn a sink config of Iggy's connectors runtime into a manifest")
  .argument('<config>', "the connector's TOML file, or - for standard input")
  .option('--iggy-url <url>', "the address of Iggy's HTTP API", 'http://iggy:3000')
  .action(async (config, options) => (await import('./import.ts')).importConfig(config, options));

const deadLetters = program
  .command('dead-letters')
  .description("look at a sink's rejected messages, try them again, or discard them");

function lettersCommand(name: string): Command {
  return withManifest(deadLetters.command(name))
    .option('--cause <cause>', 'only letters with this cause; may be repeated', repeated)
    .option('--since <time>', 'only letters rejected since then, such as 2h or 2026-01-31T08:00:00Z');
}

lettersCommand('list')
  .description('count the dead letters that wait, by cause and reason')
  .option('--json', 'print one line of JSON a letter, with its payload in base64')
  .action(async (options) => (await import('./dead-letters.ts')).listDeadLetters(options));

lettersCommand('show')
  .description('print the first of them, with their payloads')
  .option('--limit <number>', 'how many', '10')
  .option('--json', 'print one line of JSON a letter, with its payload in base64')
  .action(async (options) => (await import('./dead-letters.ts')).showDeadLetters(options));

lettersCommand('redrive')
  .description('have the sink try them again, once each')
  .option('--request <text>', 'do nothing if a redrive with this text has been asked for before')
  .action(async (options) => (await import('./dead-letters.ts')).redriveDeadLetters(options));

lettersCommand('discard')
  .description('give them up for good')
  .option('--all', 'needed without --cause and --since')
  .action(async (options) => (await import('./dead-letters.ts')).discardDeadLetters(options));

const offsets = program.command('offsets').description("show, set or delete a sink's offsets");

withPartitions(offsets.command('show', { isDefault: true }))
  .description("show each partition's stored offset and lag")
  .option('--json', 'print JSON')
  .action(async (options) => (await import('./offsets.ts')).showOffsets(options));

withPartitions(offsets.command('set'))
  .description('choose where reading resumes; stop the workers first')
  .requiredOption(
    '--to <start>',
    'earliest, latest, previous, a time such as 2026-01-31T08:00:00Z, or the first offset to read',
  )
  .option('--dry-run', 'only say how many messages would be repeated or skipped')
  .addOption(new Option('--earlier <json>').hideHelp())
  .addOption(new Option('--request <id>').hideHelp())
  .addOption(new Option('--result <file>').hideHelp())
  .action(async (options) => (await import('./replay.ts')).setOffsets(options));

withManifest(offsets.command('delete'))
  .description("delete the offsets and checkpoints, which hold back Iggy's retention; stop the workers first")
  .action(async (options) => (await import('./offsets.ts')).deleteOffsets(options));

// The operator runs it in the pod where `kubectl sluice` runs its commands.
withManifest(program.command('idle', { hidden: true })).action(async () => {
  const alive = setInterval(() => {}, 3_600_000);
  await once(stopSignal(), 'abort');
  clearInterval(alive);
});
