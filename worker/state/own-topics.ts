// The topics that a worker writes to.
import type { TopicName } from '../../crds/names.ts';
import {
  type IggyClient,
  isIggyError,
  type NewTopic,
  type OutgoingMessage,
  type PartitionName,
  type TopicInfo,
  unlessNotFound,
} from '../iggy/client.ts';
import type { Problems } from '../status/problems.ts';

const NO_SUCH_PARTITION = 0xfffffffe;

/** Fails if the topic could not be written, without writing to it. */
export async function checkSending(iggy: IggyClient, name: TopicName): Promise<void> {
  // Iggy checks the grant before it looks for the partition.
  await iggy
    .send({ ...name, partition: NO_SUCH_PARTITION }, [{ payload: Buffer.from('{}') }])
    .catch(unlessNotFound);
}

/** Creates the topic if it is missing, and fails if it could not be written, without writing to it. */
export async function provide(
  { iggy }: { iggy: IggyClient },
  name: TopicName,
  create: () => Promise<void>,
): Promise<TopicInfo> {
  const topic = await iggy.getTopic(name).catch(async (error: unknown) => {
    if (!isIggyError(error, 'notFound')) throw error;
    await create();
    return iggy.getTopic(name);
  });
  await checkSending(iggy, name);
  return topic;
}

export async function sendOrCreate(
  iggy: IggyClient,
  target: PartitionName,
  messages: readonly OutgoingMessage[],
  topic: NewTopic,
): Promise<void> {
  await iggy.send(target, messages).catch(async (error: unknown) => {
    if (!isIggyError(error, 'notFound')) throw error;
    await iggy.createTopic(target, topic);
    await iggy.send(target, messages);
  });
}

export function noteDurability(
  { problems }: { problems: Problems },
  name: TopicName,
  topic: TopicInfo,
  risk: string,
): void {
  const message = `Iggy does not promise that topic ${name.stream}/${name.topic} is on disk, so a crash of Iggy can ${risk}. On Iggy 0.8, set system.partition.enforce_fsync to true and messages_required_to_save to 1.`;
  problems.post(message, 'notice', topic.persisted ? [] : [{ reason: 'WeakDurability', message }]);
}
