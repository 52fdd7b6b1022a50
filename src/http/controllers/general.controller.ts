import { Controller, Get } from '@nestjs/common';
import type { Identity } from '../../api/rest.js';
import { CurrentCaller } from '../auth/authentication.hook.js';
import type { Caller } from '../auth/authenticator.js';
import { openApiDocument } from '../routing/openapi.js';
import { Handles } from '../routing/operation.js';

@Controller()
export class GeneralController {
  private document: object | undefined;

  @Handles('whoAmI')
  whoAmI(@CurrentCaller() { user }: Caller): Identity {
    return { username: user.username, groups: user.groups ?? [] };
  }

  @Handles('getOpenApi')
  openApi(): object {
    return (this.document ??= openApiDocument());
  }

  /** The same with no token, for the browsable page and for code generators. It tells nothing of the fleet. */
  @Get('openapi.json')
  openApiForAnyone(): object {
    return this.openApi();
  }
}
