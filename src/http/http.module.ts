import { AuthenticationHook } from './auth/authentication.hook.js';
import { Authenticator } from './auth/authenticator.js';
import { Authorizer } from './auth/authorizer.js';
import { HubClients } from './auth/hub-clients.js';
import { Visibility } from './auth/visibility.js';
import { ActionsController } from './controllers/actions.controller.js';
import { ApprovalsController } from './controllers/approvals.controller.js';
import { ClustersController } from './controllers/clusters.controller.js';
import { GeneralController } from './controllers/general.controller.js';
import { InspectionService } from './inspection.service.js';
import { OwnersController } from './controllers/owners.controller.js';
import { PagesController } from './controllers/pages.controller.js';
import { PreviewController } from './controllers/preview.controller.js';
import { ProbesController } from './controllers/probes.controller.js';
import { Readiness } from './readiness.js';
import { SourcesController } from './controllers/sources.controller.js';

export const HTTP_CONTROLLERS = [
  ProbesController,
  PagesController,
  GeneralController,
  ClustersController,
  OwnersController,
  ActionsController,
  ApprovalsController,
  PreviewController,
  SourcesController,
];

export const HTTP_PROVIDERS = [Readiness, HubClients, Authenticator, Authorizer, AuthenticationHook, Visibility, InspectionService];
