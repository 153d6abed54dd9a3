#!/usr/bin/env node
import { execute } from './execute.ts';
import { program } from './commands.ts';

await execute(program);
