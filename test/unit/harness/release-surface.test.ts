// Each case edits a copy of the released surface, and says what the comparison must find.
import { describe, expect, test } from '@jest/globals';
import { surfaceBreaks } from '../../release/compare-surfaces.js';
import { parseHelp, parseMetrics, releasedSurface, withoutWording } from '../../release/surface.js';

const released = releasedSurface();
// The other kinds would only make each case slower.
released.crds = Object.fromEntries(
  Object.entries(released.crds).filter(([name]) => /^(propagations|helmcharts)\./.test(name)),
);

function findingsAfter(edit: (parts: ReturnType<typeof partsOf>) => unknown) {
  const surface = JSON.parse(JSON.stringify(released));
  edit(partsOf(surface));
  return surfaceBreaks(released, surface);
}

function partsOf(surface: any) {
  const crd = surface.crds['propagations.fleetcast.io'];
  const { spec, status } = crd.versions.v1alpha1.schema.properties;
  const list = surface.routes['GET /api/v1/clusters'];
  return {
    ...surface,
    crd,
    version: crd.versions.v1alpha1,
    spec,
    fields: spec.properties,
    policy: spec.properties.policy.properties,
    override: spec.properties.overrides.items,
    status,
    join: surface.cli['fleetcast join'],
    show: surface.cli['fleetcast status'],
    query: list.request.parameters,
    reply: list.replies['application/json'],
    values: surface.chart.schema,
    defaults: surface.chart.defaults,
  };
}

type Edit = Parameters<typeof findingsAfter>[0];
const TEXT = { type: 'string' };
const RULES = 'x-kubernetes-validations';

describe('a break', () => {
  test.each<[string, Edit]>([
    ['CRD helmcharts.source.fluxcd.io: is gone', ({ crds }) => delete crds['helmcharts.source.fluxcd.io']],
    ['scope: was "Namespaced", and is "Cluster"', ({ crd }) => (crd.scope = 'Cluster')],
    [
      'names categories: "fleetcast" is gone',
      ({ crd }) => (crd.names.categories = crd.names.categories.filter((name) => name !== 'fleetcast')),
    ],
    ['v1alpha1 served: was true', ({ version }) => (version.served = false)],
    ['subresources status: is gone', ({ version }) => delete version.subresources.status],
    ['columns Age: is gone', ({ version }) => delete version.columns.Age],
    ['schema.spec.suspend: is gone', ({ fields }) => delete fields.suspend],
    ['spec.overrides[].merge: is gone', ({ override }) => delete override.properties.merge],
    ['spec.suspend: type was "boolean", and is "string"', ({ fields }) => (fields.suspend = TEXT)],
    ['spec.suspend: default was none, and is true', ({ fields }) => (fields.suspend.default = true)],
    ['drift: the value "Report" is gone', ({ policy }) => (policy.drift.enum = ['Repair'])],
    ['source.path: only ["a"] are allowed now', ({ fields }) => (fields.source.properties.path.enum = ['a'])],
    ['source.path: maxLength was 1024, and is 1023', ({ fields }) => fields.source.properties.path.maxLength--],
    ['spec.manifests: minItems was none, and is 1', ({ fields }) => (fields.manifests.minItems = 1)],
    ['source.path: pattern was none', ({ fields }) => (fields.source.properties.path.pattern = '^a')],
    ['source.releaseName: pattern was', ({ fields }) => (fields.source.properties.releaseName.pattern = '^a')],
    ['schema.spec: suspend is now required', ({ spec }) => spec.required.push('suspend')],
    ['overrides[]: new rule has(self.target)', ({ override }) => override[RULES].push({ rule: 'has(self.target)' })],
    ['overrides[]: new rule has(self.merge)', ({ override }) => (override[RULES] = [{ rule: 'has(self.merge)' }])],
    [
      'overrides: x-kubernetes-list-type was none',
      ({ fields }) => (fields.overrides['x-kubernetes-list-type'] = 'set'),
    ],
    [
      'merge: x-kubernetes-preserve-unknown-fields was true',
      ({ override }) => (override.properties.merge = { type: 'object' }),
    ],
    ['merge.data: type was none', ({ override }) => (override.properties.merge.properties = { data: TEXT })],
    [
      'matchLabels.*: is gone',
      ({ override }) => delete override.properties.clusterSelector.properties.matchLabels.additionalProperties,
    ],
    ['schema.status.revision: is gone', ({ status }) => delete status.properties.revision],
    ['status.clusters[]: name may now be absent', ({ status }) => status.properties.clusters.items.required.shift()],

    ['command fleetcast rollout undo: is gone', ({ cli }) => delete cli['fleetcast rollout undo']],
    ['fleetcast join --replace: is gone', ({ join }) => delete join.flags['--replace']],
    ['--watch short: is gone', ({ show }) => delete show.flags['--watch'].short],
    ['--replace value: was "none", and is "required"', ({ join }) => (join.flags['--replace'].value = 'required')],
    ['--timeout default: was "1m", and is "2m"', ({ join }) => (join.flags['--timeout'].default = '2m')],
    ['--timeout default: was null, and is "2m"', ({ show }) => (show.flags['--timeout'].default = '2m')],
    ['--output: the value "yaml" is gone', ({ show }) => show.flags['--output'].choices.pop()],
    ['join argument 1: is gone', ({ join }) => join.arguments.pop()],
    ['join argument 2: is now required', ({ join }) => join.arguments.push({ required: true })],
    ['status argument 1: is now required', ({ show }) => (show.arguments[0].required = true)],
    ['status argument 1: takes only one word now', ({ show }) => (show.arguments[0].variadic = false)],

    ['setting REDIS_URL: is gone', ({ settings }) => delete settings.REDIS_URL],
    ['FLEETCAST_PORT: default was "8080", and is "80"', ({ settings }) => (settings.FLEETCAST_PORT.default = '80')],
    ['FLEETCAST_PORT: minimum was 0, and is 1', ({ settings }) => (settings.FLEETCAST_PORT.minimum = 1)],

    ['route GET /api/v1/matrix: is gone', ({ routes }) => delete routes['GET /api/v1/matrix']],
    ['GET /metrics withNoToken status: was 200', ({ routes }) => (routes['GET /metrics'].withNoToken.status = 401)],
    ['approve: needs a body now', ({ routes }) => (routes['POST /api/v1/clusters/{name}/approve'].needsBody = true)],
    ['query limit: maximum was 500, and is 100', ({ query }) => (query.properties['query limit'].maximum = 100)],
    ['query limit is now required', ({ query }) => query.required.push('query limit')],
    ['json.items[].ready: is gone', ({ reply }) => delete reply.properties.items.items.properties.ready],
    ['json: continue may now be absent', ({ reply }) => (reply.required = ['items'])],
    [
      'name: type was "string", and is "null"',
      ({ reply }) => (reply.properties.items.items.properties.name = { anyOf: [TEXT, { type: 'null' }] }),
    ],
    ['name: type was "string", and is none', ({ reply }) => (reply.properties.items.items.properties.name = {})],

    ['metric fleetcast_lanes: is gone', ({ metrics }) => delete metrics.fleetcast_lanes],
    ['fleetcast_lanes type: was "gauge"', ({ metrics }) => (metrics.fleetcast_lanes.type = 'counter')],
    ['labels: "cluster" is gone', ({ metrics }) => (metrics.fleetcast_copies.labels = ['member'])],
    ['buckets: "0.005" is gone', ({ metrics }) => metrics.fleetcast_sync_duration_seconds.buckets.shift()],

    ['chart values.paused: is gone', ({ values }) => delete values.properties.paused],
    ['chart values: licence is now required', ({ values }) => values.required.push('licence')],
    ['chart default replicas: was 2, and is 3', ({ defaults }) => (defaults.replicas = 3)],
    ['chart default settings hubId: was "default"', ({ defaults }) => (defaults.settings.hubId = 'hub')],
    ['chart default nodeSelector: was {}', ({ defaults }) => (defaults.nodeSelector.os = 'linux')],
    ['chart default local rules: was', ({ defaults }) => defaults.local.rules.pop()],
  ])('%s', (finding, edit) => {
    expect(findingsAfter(edit)).toEqual([expect.stringContaining(finding)]);
  });
});

describe('no break', () => {
  test.each<[string, Edit]>([
    ['the same surface', () => undefined],
    [
      'a kind, a version and a short name',
      ({ crds, crd, version }) => {
        crds['notifiers.fleetcast.io'] = crd;
        crd.versions.v1 = version;
        crd.names.shortNames = [...(crd.names.shortNames ?? []), 'new'];
      },
    ],
    [
      'a field with its own required part and rule',
      ({ policy }) => (policy.further = { type: 'object', required: ['a'], [RULES]: [{ rule: 'false' }] }),
    ],
    [
      'a status field and a value of an enum',
      ({ status, policy, routes }) => {
        status.properties.further = TEXT;
        const reply = routes['GET /api/v1/placements'].replies['application/json'];
        reply.properties.items.items.properties.state.enum.push('Further');
        policy.drift.enum.push('Further');
      },
    ],
    ['a wider limit', ({ fields }) => fields.manifests.maxItems++],
    [
      'a pattern, a rule and a requirement that are dropped',
      ({ spec, fields, override }) => {
        delete fields.source.properties.releaseName.pattern;
        delete override[RULES];
        delete spec.required;
      },
    ],
    [
      'an input that takes another type too',
      ({ query }) => (query.properties['query limit'] = { anyOf: [TEXT, query.properties['query limit']] }),
    ],
    [
      'a command, a flag, a choice and an optional argument',
      ({ cli, join, show }) => {
        cli['fleetcast history'] = show;
        join.flags['--agent'] = { value: 'none' };
        show.flags['--output'].choices.push('wide');
        join.arguments.push({ required: false });
      },
    ],
    [
      'a setting and a wider range',
      ({ settings }) => {
        settings.FLEETCAST_FURTHER = { default: '1' };
        settings.FLEETCAST_MEMBER_QPS.maximum++;
      },
    ],
    [
      'a parameter, and a field that every reply has',
      ({ query, reply }) => {
        query.properties['query further'] = TEXT;
        reply.properties.further = TEXT;
        reply.required.push('further');
      },
    ],
    ['a reply that is never null any more', ({ reply }) => (reply.properties.continue = TEXT)],
    [
      'a metric and a label',
      ({ metrics }) => {
        metrics.fleetcast_further = metrics.fleetcast_lanes;
        metrics.fleetcast_copies.labels.push('kind');
      },
    ],
    [
      'a chart value with a default',
      ({ values, defaults }) => {
        values.properties.tls.properties.further = TEXT;
        values.properties.tls.required.push('further');
        defaults.tls.further = '';
      },
    ],
  ])('%s', (_, edit) => {
    expect(findingsAfter(edit)).toEqual([]);
  });
});

describe('reading', () => {
  test('wording is left out of a schema, and a field named like it is kept', () => {
    const schema = {
      description: 'A',
      properties: { message: { ...TEXT, description: 'B' } },
      [RULES]: [{ rule: 'true', message: 'C' }],
    };
    expect(withoutWording(schema)).toEqual({ properties: { message: TEXT }, [RULES]: [{ rule: 'true' }] });
  });

  test('help gives arguments, flags and commands, however it is worded and wrapped', () => {
    const help = `Usage: fleetcast get [options] [command] <name> [more...]

Options:
  -o, --output <format>  print it, by default: text (choices: "json",
                         "yaml", default: "json")
  --wait [duration]      how long (not for ever)
                         (default: 1m)

Global Options:
  --quiet                say less

Commands:
  all [options]          everything, over
                         two lines
  help [command]         display help for command
`;
    expect(parseHelp(help)).toEqual({
      arguments: [
        { required: true, variadic: false },
        { required: false, variadic: true },
      ],
      flags: {
        '--output': { short: '-o', value: 'required', default: '"json"', choices: ['json', 'yaml'] },
        '--wait': { value: 'optional', default: '1m' },
        '--quiet': { value: 'none', default: null },
      },
      commands: ['all'],
    });
  });

  test('a metric with no sample says so, since its labels cannot be seen', () => {
    const text =
      '# TYPE fleetcast_a gauge\n# TYPE fleetcast_a_b histogram\nfleetcast_a_b_bucket{le="1",cluster="c"} 2\n';
    expect(parseMetrics(text)).toEqual({
      fleetcast_a: { type: 'gauge', sampled: false, labels: [], buckets: [] },
      fleetcast_a_b: { type: 'histogram', sampled: true, labels: ['cluster'], buckets: ['1'] },
    });
  });
});
