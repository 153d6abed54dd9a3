import { HttpEndpoint, NoReply, type Reply, type Request } from '../../runtime/http.ts';
import type { IggyOptions } from '../client.ts';
import { isRefusal, UnexpectedAnswer } from '../transport.ts';
import { describeUser, explainFailure, LOG_IN, refusedLogin } from '../explain.ts';
import { ADVICE, failureOf } from './explain.ts';
import { errorCode, loginReply, read } from './replies.ts';

/** A token is replaced after this share of its life. */
const RENEW_AT = 0.9;
const REFUSED_CREDENTIALS = /credentials|password|username|token|user_inactive|resource_not_found/;

interface Login {
  readonly token: string;
  readonly user: string;
  readonly renewAt: number;
}

/** Makes requests as a logged-in user. Callers that need a login at the same time share one. */
export class Session {
  private readonly options: IggyOptions;
  private readonly endpoint: HttpEndpoint;
  private current: Login | undefined;
  private pending: Promise<Login> | undefined;

  constructor(options: IggyOptions) {
    this.options = options;
    this.endpoint = new HttpEndpoint(options);
  }

  /** A reply that is no success is thrown, as a Refusal or an UnexpectedAnswer. */
  async request(request: Request, isRetry = false): Promise<Reply> {
    const login = await this.login();
    try {
      const headers = { authorization: `Bearer ${login.token}` };
      const reply = await this.endpoint.request({ ...request, headers });
      // Status 202 is no success, since it means that a send was only queued.
      if (reply.status === 200 || reply.status === 201 || reply.status === 204) return reply;
      throw failureOf(reply, login.user);
    } catch (error) {
      const hasEnded =
        isCutUpload(error) || (error instanceof UnexpectedAnswer && error.kind === 'loginFailed');
      // After a missing grant the fix may be another user in the Secret, which only a new login picks up.
      if ((hasEnded || isRefusal(error, 'forbidden')) && this.current === login) this.current = undefined;
      if (hasEnded && !isRetry) return this.request(request, true);
      throw error;
    }
  }

  close(): void {
    this.endpoint.close();
  }

  private async login(): Promise<Login> {
    if (this.current !== undefined && Date.now() < this.current.renewAt) return this.current;
    this.pending ??= this.logIn()
      .then(
        (login) => (this.current = login),
        (error: unknown) => Promise.reject(explainFailure(error, LOG_IN, this.options, ADVICE)),
      )
      .finally(() => (this.pending = undefined));
    return this.pending;
  }

  private async logIn(): Promise<Login> {
    const credentials = await this.options.credentials();
    const reply = await this.endpoint.request({
      method: 'POST',
      path: 'token' in credentials ? '/personal-access-tokens/login' : '/users/login',
      body: JSON.stringify(credentials),
    });
    if (reply.status !== 200) {
      const code = errorCode(reply.body) ?? '';
      if (reply.status !== 401 && !REFUSED_CREDENTIALS.test(code)) throw failureOf(reply);
      throw refusedLogin(this.options, credentials, code === 'user_inactive');
    }
    const { user_id, access_token } = read(loginReply, reply.body);
    const life = Number(access_token.expiry) * 1000 - Date.now();
    return {
      token: access_token.token,
      user: describeUser(credentials, user_id),
      // A token that looks expired on arrival means that the clocks differ. A 401 then shows when it expires.
      renewAt: life > 0 ? Date.now() + life * RENEW_AT : Infinity,
    };
  }
}

/**
 * Iggy answers a stale token or an oversized body at once and hangs up, so during a long upload the answer can be
 * lost with the connection. Nothing was carried out.
 */
export function isCutUpload(error: unknown): boolean {
  return error instanceof NoReply && error.wasCut && error.stage === 'sending';
}
