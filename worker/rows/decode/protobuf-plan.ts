// A plan holds what the JSON writer needs to know of a Protobuf type, and is worked out once.
import protobuf from 'protobufjs';
import { Literal } from '../cells/json-text.ts';
import { state } from './protobuf-wire.ts';

const { WIRE } = state;

const WELL_KNOWN = '.google.protobuf.';
const SPECIAL =
  /^(?:Timestamp|Duration|Any|FieldMask|Struct|(?:List|Bool|Bytes|String|Double|Float|U?Int32|U?Int64)?Value)$/;
const WIRE_TYPES: Readonly<Record<string, number>> = protobuf.types.basic;

export interface FieldPlan {
  /** This is the offset of the field's list of occurrences among the lists of its message. */
  readonly list: number;
  /** The key is the field's name as JSON, between a comma and a colon. */
  readonly key: Literal;
  /** This is a scalar type's name, `null` for NullValue, or `named` for any other enum or a message. */
  readonly type: string;
  readonly wireType: number;
  readonly shape: 'single' | 'repeated' | 'map';
  /** This is the type of a message field, or of a map's entries. */
  readonly message: MessagePlan | undefined;
  readonly enumNames: ReadonlyMap<number, Literal> | undefined;
  /** Where the payload lacks a field with presence, the JSON leaves it out and does not give it as zero. */
  readonly hasPresence: boolean;
  /** These are the lists of the other members of the field's oneof. */
  readonly oneofSiblings: readonly number[];
}

export interface MessagePlan {
  /** This names a well-known type that has a JSON form of its own. */
  readonly special: string | undefined;
  readonly fields: FieldPlan[];
  readonly byNumber: (FieldPlan | undefined)[];
}

type ValueType = Pick<protobuf.FieldBase, 'type' | 'resolvedType'>;

const plans = new WeakMap<protobuf.Type, MessagePlan>();

export function keyOf(field: protobuf.Field): string {
  return field.declaringField
    ? `[${field.declaringField.fullName.slice(1)}]`
    : (field.getOption('json_name') ?? field.name);
}

function enumNames({ valuesById }: protobuf.Enum): Map<number, Literal> {
  return new Map(
    Object.entries(valuesById).map(([number, name]) => [Number(number), new Literal(JSON.stringify(name))]),
  );
}

function valuePlan({ type, resolvedType }: ValueType, index: number, key = ''): FieldPlan {
  const isEnum = resolvedType instanceof protobuf.Enum;
  const isNull = resolvedType?.fullName === `${WELL_KNOWN}NullValue`;
  const message = resolvedType instanceof protobuf.Type ? planMessage(resolvedType) : undefined;
  return {
    list: 4 * index,
    key: new Literal(`,${JSON.stringify(key)}:`),
    // The name of a property is interned, which makes it quick to compare.
    type: isNull
      ? 'null'
      : (Object.keys(WIRE_TYPES).find((name) => !resolvedType && name === type) ?? 'named'),
    wireType: message ? WIRE.delimited : isEnum ? WIRE.varint : WIRE_TYPES[type]!,
    shape: 'single',
    message,
    enumNames: isEnum ? enumNames(resolvedType) : undefined,
    hasPresence: false,
    oneofSiblings: [],
  };
}

function fieldPlan(field: protobuf.Field, index: number, all: protobuf.Field[]): FieldPlan {
  const plan = valuePlan(field, index, keyOf(field));
  if (field instanceof protobuf.MapField) {
    const fields = [valuePlan({ type: field.keyType, resolvedType: null }, 0), valuePlan(field, 1)];
    return {
      ...plan,
      shape: 'map',
      message: { special: undefined, fields, byNumber: [undefined, ...fields] },
    };
  }
  if (field.repeated)
    return { ...plan, shape: field.resolvedType?.getOption('map_entry') ? 'map' : 'repeated' };
  const oneofSiblings = (field.partOf?.fieldsArray ?? []).filter((other) => other !== field);
  return {
    ...plan,
    hasPresence: Boolean(field.hasPresence || plan.message),
    oneofSiblings: oneofSiblings.map((other) => 4 * all.indexOf(other)),
  };
}

export function planMessage(type: protobuf.Type): MessagePlan {
  const known = plans.get(type);
  if (known) return known;
  const isSpecial = type.fullName === WELL_KNOWN + type.name && SPECIAL.test(type.name);
  const plan: MessagePlan = { special: isSpecial ? type.name : undefined, fields: [], byNumber: [] };
  // A type may hold itself, so its plan is known before its fields are.
  plans.set(type, plan);
  plan.fields.push(...type.fieldsArray.map(fieldPlan));
  type.fieldsArray.forEach(({ id }, index) => (plan.byNumber[id] = plan.fields[index]));
  return plan;
}
