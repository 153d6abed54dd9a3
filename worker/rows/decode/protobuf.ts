// This module loads a Protobuf message type from the keys of a ConfigMap.
import { createRequire } from 'node:module';
import { posix } from 'node:path';
import protobuf from 'protobufjs';
import descriptor from 'protobufjs/ext/descriptor/index.js';
import type { RowsSpec } from '../../../crds/rows.ts';
import type { Mounts } from '../../runtime/mounts.ts';
import { Fault, messageOf } from '../../runtime/fault.ts';
import { configMapSource, decodingRejection } from './binary-format.ts';
import type { Decoder } from './decoder.ts';
import { defaultJsonName, JsonWriter } from './protobuf-json.ts';
import { numbersOf } from './protobuf-numbers.ts';
import { messageType } from './protobuf-types.ts';

interface MessageDescriptor {
  readonly name: string;
  readonly field: readonly { readonly name: string; readonly jsonName: string }[];
  readonly nestedType: readonly MessageDescriptor[];
  readonly options: { readonly mapEntry: boolean } | null;
}

interface FileDescriptor {
  readonly name: string;
  readonly package: string;
  readonly dependency: readonly string[];
  readonly messageType: readonly MessageDescriptor[];
}

interface DescriptorSet {
  readonly file?: readonly FileDescriptor[];
}

/** protobufjs keeps these apart from the other well-known types. */
const LARGER_BUNDLES = new Set(
  ['descriptor', 'api', 'type', 'source_context'].map((name) => `google/protobuf/${name}.proto`),
);

/** Adds the types of a well-known file to the root. Returns false if the path names no such file. */
function addBundled(root: protobuf.Root, path: string): boolean {
  const bundle: protobuf.INamespace | null = LARGER_BUNDLES.has(path)
    ? createRequire(import.meta.url)(`protobufjs/${path.replace(/proto$/, 'json')}`)
    : path.startsWith('google/protobuf/')
      ? protobuf.common.get(path)
      : null;
  const namespace = root.define('google.protobuf');
  const types = (bundle?.nested?.google as protobuf.INamespace | undefined)?.nested?.protobuf as
    protobuf.INamespace | undefined;
  namespace.addJSON(
    Object.fromEntries(Object.entries(types?.nested ?? {}).filter(([name]) => !namespace.get(name))),
  );
  return bundle !== null;
}

function fromSources(files: ReadonlyMap<string, Buffer>, first: string): protobuf.Root {
  const root = new protobuf.Root();
  const keys = new Set([first]);
  for (const key of keys) {
    let parsed: protobuf.IParserResult;
    try {
      parsed = protobuf.parse(new TextDecoder().decode(files.get(key)), root, { keepCase: true });
    } catch (error) {
      throw new Error(`${key} has a mistake: ${messageOf(error)}`, { cause: error });
    }
    for (const path of [...(parsed.imports ?? []), ...(parsed.weakImports ?? [])]) {
      if (addBundled(root, path)) continue;
      // The key of a ConfigMap cannot hold a slash.
      const name = posix.basename(path);
      if (!files.has(name)) throw new Error(`${key} imports ${path}, so the ConfigMap needs the key ${name}`);
      keys.add(name);
    }
  }
  return root;
}

/** protobufjs drops JSON names, and marks as a map's entry the type around it. */
function restoreOptions(parent: protobuf.Namespace, messages: readonly MessageDescriptor[]): void {
  for (const { name, field, nestedType, options } of messages) {
    const type = parent.get(name) as protobuf.Type;
    type.setOption('map_entry', options?.mapEntry ?? false);
    for (const { name: fieldName, jsonName } of field) {
      if (jsonName && jsonName !== defaultJsonName(fieldName))
        type.fields[fieldName]?.setOption('json_name', jsonName);
    }
    restoreOptions(type, nestedType);
  }
}

function fromDescriptorSet(bytes: Buffer): protobuf.Root {
  let set: protobuf.Message & DescriptorSet;
  try {
    set = descriptor.FileDescriptorSet.decode(bytes);
  } catch (error) {
    throw new Error(
      'it is not a binary descriptor set. Make one with protoc --include_imports --descriptor_set_out, or give a source file a key that ends in .proto',
      { cause: error },
    );
  }
  const files = set.file ?? [];
  const bundled = new protobuf.Root();
  for (const path of files.flatMap((file) => file.dependency)) {
    if (!files.some(({ name }) => name === path) && !addBundled(bundled, path)) {
      throw new Error(`it lacks ${path}. Make it with protoc --include_imports`);
    }
  }
  bundled.resolveAll();
  const all = [...((bundled.toDescriptor('proto3') as DescriptorSet).file ?? []), ...files];
  const root = (
    protobuf.Root as unknown as { fromDescriptor(set: DescriptorSet): protobuf.Root }
  ).fromDescriptor({ file: all });
  for (const file of all) restoreOptions(file.package ? root.define(file.package) : root, file.messageType);
  return root;
}

function messageTypes(namespace: protobuf.NamespaceBase): protobuf.Type[] {
  return namespace.nestedArray.flatMap((nested) => [
    ...(nested instanceof protobuf.Type ? [nested] : []),
    ...(nested instanceof protobuf.Type || nested instanceof protobuf.Namespace ? messageTypes(nested) : []),
  ]);
}

function loadTypes(
  files: ReadonlyMap<string, Buffer>,
  key: string,
  messageName: string,
): [protobuf.Type, Map<string, protobuf.Type>] {
  const bytes = files.get(key);
  if (!bytes) throw new Error('the ConfigMap has no such key');
  const root = key.endsWith('.proto') ? fromSources(files, key) : fromDescriptorSet(bytes);
  // An Any may hold one of these without any file importing it.
  for (const name of ['any', 'duration', 'empty', 'field_mask', 'struct', 'timestamp', 'wrappers']) {
    addBundled(root, `google/protobuf/${name}.proto`);
  }
  root.resolveAll();
  const types = new Map(messageTypes(root).map((type) => [type.fullName.slice(1), type]));
  const type = types.get(messageName.replace(/^\./, ''));
  if (type) return [type, types];
  const known = [...types.keys()].filter((name) => !name.startsWith('google.'));
  throw new Error(`it defines no such message. It has: ${known.slice(0, 20).join(', ') || 'none'}`);
}

/** Imports come only from `files`. Throws a Fault. */
export function loadProtobuf(files: ReadonlyMap<string, Buffer>, key: string, messageName: string): Decoder {
  let loaded: ReturnType<typeof loadTypes>;
  try {
    loaded = loadTypes(files, key, messageName);
  } catch (error) {
    throw new Fault(
      'ProtobufInvalid',
      `Cannot load the Protobuf message ${messageName} from the key ${key}: ${messageOf(error)}.`,
    );
  }
  const writer = new JsonWriter(...loaded);
  const decode: Decoder = (source, start, end, to) => {
    try {
      return writer.write(source, start, end, to);
    } catch (error) {
      return decodingRejection(error, `the Protobuf type ${messageName}`);
    }
  };
  return Object.assign(decode, { numberOf: numbersOf(loaded[0]), knownType: () => messageType(loaded[0]) });
}

export function protobufSource(
  { configMapRef: ref, message }: NonNullable<RowsSpec['protobuf']>,
  mounts: Mounts,
): () => Promise<Decoder> {
  return configMapSource(ref, mounts, (files) => loadProtobuf(files, ref.key, message));
}
