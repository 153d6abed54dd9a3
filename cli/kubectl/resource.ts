// One resource in the user's cluster, reached through their own kubectl, and so with their own kubeconfig and rights.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { KINDS } from '../../crds/definition.ts';
import { GROUP } from '../../crds/fields.ts';
import { CONSOLE_UNTIL } from '../../crds/workload.ts';
import type { Pod } from '../../operator/kube/objects.ts';
import { LABEL, type Owner, ownerLabels, selectorOf, type Stored } from '../../operator/owner.ts';
import { containerOf, podFault } from '../../operator/pod-health.ts';
import { CONTAINER, MANIFEST_OPTIONS } from '../../operator/pod-template.ts';
import { messageOf } from '../../worker/runtime/fault.ts';
import { UsageError } from '../usage-error.ts';

export interface ClusterOptions {
  readonly namespace?: string;
  readonly context?: string;
  readonly kubeconfig?: string;
}

const CONSOLE_MS = 10 * 60_000;
const RENEW_EVERY_MS = 60_000;
/** The exit status of a process that was killed, as all are when their pod ends. */
const KILLED = 137;
const WAIT_MS = 120_000;
const LOOK_EVERY_MS = 500;

export class Resource {
  stored: Stored;
  private readonly flags: string[];

  private constructor(stored: Stored, flags: string[]) {
    this.stored = stored;
    this.flags = flags;
  }

  /** Takes NAME, or KIND/NAME where several kinds have the name. */
  static async find(target: string, { namespace, context, kubeconfig }: ClusterOptions): Promise<Resource> {
    const flags = Object.entries({ namespace, context, kubeconfig }).flatMap(([name, value]) =>
      value ? `--${name}=${value}` : [],
    );
    const [name = '', kindName] = target.toLowerCase().split('/').reverse();
    const kinds = KINDS.filter(({ kind, plural, shortName }) =>
      [undefined, kind.toLowerCase(), plural, shortName].includes(kindName?.replace(`.${GROUP}`, '')),
    );
    if (kinds.length === 0)
      throw new UsageError(`${kindName} is none of ${KINDS.map(({ kind }) => kind).join(', ')}.`);
    const answers = await Promise.allSettled(
      kinds.map(({ plural }) =>
        output([...flags, 'get', `${plural}.${GROUP}`, '--ignore-not-found', '--output=json', '--', name]),
      ),
    );
    const found = answers.flatMap((answer) =>
      answer.status === 'fulfilled' && answer.value ? (JSON.parse(answer.value) as Stored) : [],
    );
    if (found.length === 1) return new Resource(found[0]!, flags);
    if (found.length > 1)
      throw new UsageError(
        `Several kinds have that name. Say which: ${found.map(({ kind }) => `${kind.toLowerCase()}/${name}`).join(', ')}.`,
      );
    throw (
      answers.find((answer) => answer.status === 'rejected')?.reason ??
      new UsageError(
        `Sluice has no resource ${target} in ${namespace ? `namespace ${namespace}` : 'this namespace'}.`,
      )
    );
  }

  get name(): string {
    return `${this.stored.kind.toLowerCase()}.${GROUP}/${this.stored.metadata.name}`;
  }

  async patch(patch: object): Promise<void> {
    const args = ['patch', this.name, '--type=merge', `--patch=${JSON.stringify(patch)}`, '--output=json'];
    this.stored = JSON.parse(await output([...this.flags, ...args]));
  }

  /** Reads the resource again and again until `look` finds something in it. `advice` explains a wait in vain. */
  async until<T>(
    what: string,
    look: (stored: Stored) => T | undefined | Promise<T | undefined>,
    advice?: () => string,
  ): Promise<T> {
    for (const deadline = Date.now() + WAIT_MS; Date.now() < deadline; await sleep(LOOK_EVERY_MS)) {
      this.stored = JSON.parse(await output([...this.flags, 'get', this.name, '--output=json']));
      const found = await look(this.stored);
      if (found) return found;
    }
    const see = `See: kubectl describe ${this.name} -n ${this.stored.metadata.namespace}`;
    throw new UsageError(`Gave up waiting for ${what}. ${advice?.() ?? see}`);
  }

  /** Runs kubectl with the terminal, and ends as it does. */
  async passThrough(args: readonly string[]): Promise<void> {
    const [code] = await once(spawn('kubectl', [...this.flags, ...args], { stdio: 'inherit' }), 'close');
    process.exitCode = code ?? 1;
  }

  selector(component: string): string {
    return `--selector=${selectorOf({ ...ownerLabels(this.stored), [LABEL.component]: component })}`;
  }

  /** Runs a `sluice` command in the console, with the terminal. */
  async runInConsole(command: readonly string[]): Promise<void> {
    await this.inConsole(command, (args) => this.passThrough(args));
    if (process.exitCode === KILLED)
      console.error(
        `The command was cut off before its end, so run it again. Its pod ends when ${this.name} changes, on eviction, when it runs out of memory, and after 6 hours.`,
      );
  }

  askConsole(command: readonly string[]): Promise<string> {
    return this.inConsole(command, (args) => output([...this.flags, ...args]));
  }

  /** Has the operator keep the console for as long as the work takes, and some minutes more. */
  async withConsole<T>(work: () => Promise<T>): Promise<T> {
    const renew = async (): Promise<void> => {
      const asked = Date.parse(this.stored.metadata.annotations?.[CONSOLE_UNTIL] ?? '');
      if (asked > Date.now() + CONSOLE_MS / 2) return;
      const until = new Date(Date.now() + CONSOLE_MS).toISOString();
      await this.patch({ metadata: { annotations: { [CONSOLE_UNTIL]: until } } });
    };
    await renew();
    const timer = setInterval(() => {
      renew().catch((error) => console.error(`The command's pod may end soon: ${messageOf(error)}`));
    }, RENEW_EVERY_MS);
    return work().finally(() => clearInterval(timer));
  }

  /**
   * Gives `run` the arguments with which kubectl runs a `sluice` command in the console. That is a pod beside the
   * workers, with their manifest, Secrets, identity and network, also while the resource is suspended. What a command
   * prints there goes to no log, which matters for payloads.
   */
  private inConsole<T>(command: readonly string[], run: (args: string[]) => Promise<T>): Promise<T> {
    return this.withConsole(async () => {
      const { name } = (await this.consolePod()).metadata;
      return run(['exec', name, `--container=${CONTAINER}`, '--', 'sluice', ...command, ...MANIFEST_OPTIONS]);
    });
  }

  private consolePod(): Promise<Pod> {
    const selector = this.selector('console');
    const { namespace } = this.stored.metadata;
    let advice = `For the cause, such as a ResourceQuota: kubectl -n ${namespace} describe ${this.name} && kubectl -n ${namespace} describe job ${selector}`;
    const look = async (stored: Stored): Promise<Pod | undefined> => {
      if (stored.status?.observedGeneration !== stored.metadata.generation) return undefined;
      const { items }: { items: Pod[] } = JSON.parse(
        await output([...this.flags, 'get', 'pods', selector, '--output=json']),
      );
      for (const pod of items) advice = podFault(stored as Owner, pod)?.message ?? advice;
      return items.find((each) => !each.metadata.deletionTimestamp && containerOf(each)?.state?.running);
    };
    return this.until('the pod that runs commands', look, () => advice);
  }
}

async function output(args: readonly string[]): Promise<string> {
  const child = spawn('kubectl', args, { stdio: ['ignore', 'pipe', 'pipe'] });
  const ended = once(child, 'close').catch(() =>
    Promise.reject(new UsageError('kubectl is not on the PATH.')),
  );
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), ended]);
  if (code !== 0) throw new UsageError(stderr.trim());
  return stdout;
}
