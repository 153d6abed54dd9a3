import { createHmac } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { textHeader } from '../../worker/iggy/headers.ts';
import { message } from './encode.ts';
import { columns, one, ORDER, outcomes, rejected } from './outcomes.ts';

describe('what is dropped or hashed', () => {
  const hmacSecretRef = { name: 'pepper' };
  const hash = (text) => createHmac('sha256', 'salt and').update(text).digest('hex');
  const user = { name: 'user', type: 'STRUCT', fields: columns({ e_mail: 'STRING' }) };
  const fields = [user, ...columns({ phone_hash: 'STRING', whole: 'JSON', extra: 'JSON', token: 'STRING' })];
  const rows = {
    names: 'snakeCase',
    unknownFields: 'collect',
    invalidValues: 'collect',
    extraColumn: 'extra',
    drop: ['$.password', '$.cards[*].number'],
    columns: [
      { name: 'user.e_mail', hmacSecretRef },
      { name: 'phone_hash', from: '$.contact.phone', hmacSecretRef },
      { name: 'token', header: 'token', hmacSecretRef },
    ],
  };

  test('leaves text that only begins with a bracket', async () => {
    expect(await one(ORDER, { drop: ['$.*.pin'] }, { sku: '[INFO] a' })).toMatchObject([{ sku: '[INFO] a' }]);
  });

  test.each([
    ['$.api_key', {}, { API_Key: 'a' }],
    ['$.api_key', {}, { 'api.key': 'a' }],
    ['$.api_key', { names: 'snakeCase' }, { apiKey: 'a' }],
    ['$.apiKey', { names: 'snakeCase' }, { api_key: 'a', 'Api-Key': 'b' }],
  ])('%s under %j is dropped from %j, which would fill its column', async (path, settings, input) => {
    const table = columns({ id: 'INT64', api_key: 'STRING' });
    expect(await one(table, { ...settings, drop: [path] }, { id: 1, ...input })).toEqual([
      { id: '1', api_key: null },
    ]);
  });

  test('is dropped from each element of an array, and no key of another column is', async () => {
    const users = {
      name: 'users',
      type: 'STRUCT',
      mode: 'REPEATED',
      fields: columns({ pin_code: 'STRING', pinCode: 'STRING' }),
    };
    const input = { users: [{ pin_code: 'a', pinCode: 'b' }] };
    expect(await one([users], { drop: ['$.users.pin_code'] }, input)).toEqual([
      { users: [{ pin_code: null, pinCode: 'b' }] },
    ]);
  });

  test.each([
    ['$.E', { e: 'trade', E: 1 }],
    ['$.E', { E: 1, e: 'trade' }],
    ["$['$id']", { $id: 'a', _id: 'b' }],
    ['$.Meta.pin', { Meta: { pin: 1 }, meta: { pin: 2 } }],
    ['$.list.E', { list: [{ e: 'trade', E: 1 }] }],
  ])('%s rejects %j, whose other spelling may be a field to keep', async (path, input) => {
    expect(await one(columns({ e: 'STRING', _id: 'STRING' }), { drop: [path] }, input)).toMatchObject(
      rejected(/in another spelling too/),
    );
  });

  test('two spellings are fine where both are named, or stand in different objects', async () => {
    const table = columns({ id: 'INT64', e: 'STRING' });
    const input = { id: 1, e: 'trade', E: 1, list: [{ e: 1 }, { E: 2 }] };
    const both = { drop: ['$.E', '$.e', '$.list.E'], unknownFields: 'ignore' };
    expect(await one(table, both, input)).toEqual([{ id: '1', e: null }]);
    const kept = { drop: ['$.E', '$.list'], columns: [{ name: 'e', from: '$.e' }] };
    expect(await one(table, kept, input)).toEqual([{ id: '1', e: 'trade' }]);
  });

  test.each([
    ['$.data', '$.Data', { data: { id: 1 }, Data: 'trace' }],
    ['$.data', '$.Data', { data: { id: 1 } }],
    ['$.data.items[*]', '$.DATA', { data: { items: [{ id: 1 }] } }],
    ['$.*', '$.E', { e: { id: 1 }, E: { id: 2 } }],
    ['$.*[*]', '$.E', { e: [{ id: 1 }], E: [{ id: 2 }] }],
  ])(
    'a row at %s is not skipped in silence because %s spells its key otherwise',
    async (root, path, input) => {
      expect(await one(ORDER, { root, drop: [path] }, input)).toMatchObject(
        rejected(/would leave out a whole row/),
      );
    },
  );

  test('a drop that spells the key of a row exactly leaves that row out', async () => {
    const input = { a: { id: 1 }, e: { id: 2 }, E: { id: 3 } };
    expect(await one(ORDER, { root: '$.*', drop: ['$.E', '$.e'] }, input)).toEqual([{ id: '1', sku: null }]);
    const items = { items: [{ id: 1 }, { id: 2, sku: 'x' }] };
    const settings = { root: '$.items[*]', drop: ['$.items[0]', '$.Items[*].SKU'] };
    expect(await one(ORDER, settings, items)).toEqual([{ id: '2', sku: null }]);
  });

  test('from still reads one exact spelling of a dropped key', async () => {
    const settings = { drop: ['$.ID'], columns: [{ name: 'id', from: '$.id' }] };
    expect(await one(ORDER, settings, { id: 1, ID: 2 })).toEqual([{ id: '1', sku: null }]);
  });

  test('is hashed under another spelling of the root, which a second column reads', async () => {
    const settings = {
      root: '$.row',
      columns: [
        { name: 'token', hmacSecretRef },
        { name: 'again', from: '$.Row.Token' },
      ],
    };
    const input = { row: {}, Row: { Token: 't' } };
    expect(await one(columns({ token: 'STRING', again: 'STRING' }), settings, input)).toEqual([
      { token: null, again: hash('t') },
    ]);
  });

  test.each([
    ['$.customer', { customer: { eMail: 'a' } }],
    ['$.people[-1]', { people: [{ e_mail: 'a' }] }],
    ['$', { e_mail: 'a' }],
  ])('is hashed inside a struct that is filled from %s', async (from, input) => {
    const settings = {
      names: 'snakeCase',
      columns: [
        { name: 'User', from },
        { name: 'user.e_mail', hmacSecretRef },
      ],
    };
    expect(await one([user], settings, input)).toEqual([{ user: { e_mail: hash('a') } }]);
  });

  test('is hashed inside each struct of a list that a wildcard fills, and never inside JSON text', async () => {
    const orders = { name: 'orders', type: 'STRUCT', mode: 'REPEATED', fields: [user] };
    const settings = {
      columns: [
        { name: 'orders', from: '$.items[*].order' },
        { name: 'orders.user.e_mail', hmacSecretRef },
      ],
    };
    const order = { user: { e_mail: 'a' } };
    const inputs = [{ items: [{ order }] }, { items: [{ order: JSON.stringify(order) }] }];
    expect(await outcomes([orders], settings, inputs)).toMatchObject([
      [{ orders: [{ user: { e_mail: hash('a') } }] }],
      rejected(/holds JSON text/),
    ]);
  });

  test.each([{ header: 'user' }, { value: '{"e_mail":"a"}' }])(
    'may not lie inside a struct that is filled by %j',
    async (source) => {
      const settings = {
        columns: [
          { name: 'user', ...source },
          { name: 'user.e_mail', hmacSecretRef },
        ],
      };
      await expect(one([user], settings, {})).rejects.toThrow(/hashes user.e_mail, and fills user with/);
    },
  );

  test('a hashed header is hashed in a second column and in iggy_headers', async () => {
    const table = columns({ token: 'STRING', again: 'STRING', iggy_headers: 'JSON' });
    const settings = {
      columns: [
        { name: 'token', header: 'token', hmacSecretRef },
        { name: 'again', header: 'token' },
      ],
    };
    const input = message('{}', { headers: [textHeader('token', 't'), textHeader('tenant', 'a')] });
    expect(await one(table, settings, input)).toEqual([
      { token: hash('t'), again: hash('t'), iggy_headers: JSON.stringify({ token: hash('t'), tenant: 'a' }) },
    ]);
  });

  test('has the hash of its text, and leaves the rest', async () => {
    const text =
      '{"password":1,"user":{"eMail":"\\u00e9"},"contact":{"phone":12},"cards":[{"number":1,"n":2},{"number":3}]}';
    expect(await one(fields, rows, message(text, { headers: [textHeader('token', 't')] }))).toEqual([
      {
        user: { e_mail: hash('é') },
        phone_hash: hash('12'),
        token: hash('t'),
        whole: null,
        extra: '{"cards":[{"n":2},{}]}',
      },
    ]);
  });

  test.each([
    '{"pass\\u0077ord":"SECRET","password":{"SECRET":1}}',
    '{"USER":{"E.Mail":"SECRET"}}',
    '{"user":[{"e_mail":["SECRET"]}]}',
    '{"user":{"e_mail":{"SECRET":"SECRET"}}}',
    '{"user":"{\\"e_mail\\":\\"SECRET\\"}"}',
    '{"cards":"[{\\"number\\":\\"SECRET\\"}]"}',
    '{"cards":{"a":{"number":"SECRET"}},"contact":{"phone":"SECRET","fax":1}}',
    '{"password":"SECRET",}',
    '{"Password":"SECRET","PASSWORD":"SECRET"}',
    '{"Cards":[{"Number":"SECRET"}]}',
    '{"Contact":{"Phone":"SECRET"}}',
    '{"contact":[{"phone":"SECRET"}]}',
    '{"CARDS":"[{\\"number\\":\\"SECRET\\"}]"}',
  ])('is nowhere in what becomes of %s', async (text) => {
    const copying = { ...rows, columns: [...rows.columns, { name: 'whole', from: '$' }] };
    for (const settings of [rows, copying])
      expect(JSON.stringify(await one(fields, settings, text))).not.toContain('SECRET');
  });
});
