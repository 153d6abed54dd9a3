// Takes a change of the chart, such as a new image, to the running resources in stages: one first, then as many at
// once as have come back, up to a limit. It halts at the first that does not come back.
import { GROUP } from '../crds/fields.ts';
import type { Deployment } from './kube/objects.ts';
import { familyOf } from './owner.ts';
import type { Settings } from './settings.ts';

/** On the Deployments of a resource that has been rolled and has not come back, so that a new leader knows it. */
export const ROLLING = `${GROUP}/rolling`;

export interface Roll {
  readonly since: number;
  /** Whether it has to be Ready to count as back. Otherwise it is enough that its workers report. */
  readonly wasReady: boolean;
}

/** How long a turn counts before the Deployments show it. */
const GRANT_MS = 30_000;

export function rollOf(deployments: readonly Deployment[]): Roll | undefined {
  const text = deployments.map(({ metadata }) => metadata.annotations?.[ROLLING]).find(Boolean);
  const [since = '', state] = text?.split(' ') ?? [];
  return text === undefined ? undefined : { since: Date.parse(since) || 0, wasReady: state === 'ready' };
}

export function rollText({ since, wasReady }: Roll): string {
  return `${new Date(since).toISOString()} ${wasReady ? 'ready' : 'unready'}`;
}

export class Rollout {
  readonly #settings: Settings['rollout'];
  readonly #deployments: () => Iterable<Deployment>;
  readonly #granted = new Map<string, number>();
  readonly #faulty = new Set<string>();
  #back = 0;

  /** `deployments` gives those of all namespaces. */
  constructor(settings: Settings['rollout'], deployments: () => Iterable<Deployment>) {
    this.#settings = settings;
    this.#deployments = deployments;
  }

  /** The family that has not come back, if there is one. */
  haltedAt(now: number): string | undefined {
    const { timeoutMs } = this.#settings;
    return [...this.#rolling(now)].find(
      ([each, since]) => this.#faulty.has(each) || now - since > timeoutMs,
    )?.[0];
  }

  /** Gives the family a turn, unless enough others have theirs. */
  takeTurn(family: string, now: number): boolean {
    const rolling = this.#rolling(now);
    const isFull = rolling.size >= Math.min(Math.max(this.#back, 1), this.#settings.maxUnavailable);
    if (isFull && !rolling.has(family)) return false;
    this.#granted.set(family, now);
    return true;
  }

  /** Says how a family that has been rolled is doing. */
  note(family: string, state: 'starting' | 'faulty' | 'back'): void {
    if (state === 'faulty') this.#faulty.add(family);
    else this.#faulty.delete(family);
    if (state === 'back' && this.#granted.delete(family)) this.#back++;
  }

  /** The families that have a turn, and since when. */
  #rolling(now: number): Map<string, number> {
    const rolling = new Map([...this.#granted].filter(([, since]) => now - since < GRANT_MS));
    for (const deployment of this.#deployments()) {
      const roll = rollOf([deployment]);
      if (roll) rolling.set(familyOf(deployment.metadata.namespace, deployment.metadata.labels), roll.since);
    }
    return rolling;
  }
}
