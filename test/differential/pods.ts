import { immutable, listOf, mapOf, oneOf, type Shape, struct, unionOf } from './shapes.js';
import { annotations, flag, labels, port, portName, protocol, text, word } from './values.js';

const variable = struct({ name: oneOf('LEVEL', 'MODE', 'HOME', '__proto__', 'constructor', 'yes') }, {}, [
  struct({
    valueFrom: unionOf(
      struct({ fieldRef: struct({ fieldPath: oneOf('metadata.name', 'status.podIP') }) }),
      struct({ secretKeyRef: struct({ name: word, key: word }, { optional: flag }) }),
      struct({ configMapKeyRef: struct({ name: word, key: word }) }),
    ),
  }),
  struct({}, { value: text }),
  struct({ value: text }),
]);

const probe = struct({}, { periodSeconds: oneOf(0, 5, 10), initialDelaySeconds: oneOf(0, 3) }, [
  struct({ httpGet: struct({ port: oneOf(80, 'http') }, { path: oneOf('/', '/ready'), scheme: oneOf('HTTPS') }) }),
  struct({ tcpSocket: struct({ port }) }),
  struct({ exec: struct({ command: listOf(word) }) }),
  struct({ grpc: struct({ port }) }),
]);

const resources = struct(
  {},
  {
    // All but the first are stored in another form.
    requests: mapOf(['cpu', 'memory'], oneOf('100m', '0.5', 1, '1000m')),
    limits: mapOf(['cpu', 'memory'], oneOf('1Gi', '1024Mi', 2, '2000m')),
  },
);

const container = struct(
  { name: word, image: oneOf('web:1', 'web:2', 'web:latest') },
  {
    args: listOf(text),
    env: listOf(variable, ['name'], { key: 'name', also: [{}] }),
    ports: listOf(struct({ containerPort: port, name: portName }, { protocol }), ['containerPort', 'name'], {
      key: 'containerPort',
      also: [{}, { protocol: 'UDP' }],
    }),
    imagePullPolicy: oneOf('Always', 'IfNotPresent'),
    readinessProbe: probe,
    resources,
    securityContext: struct({}, { runAsUser: oneOf(0, 1000), readOnlyRootFilesystem: flag }),
  },
);

const volume = struct({ name: word }, {}, [
  struct({ configMap: struct({ name: word }, { defaultMode: oneOf(256, 420) }) }),
  struct({ secret: struct({ secretName: word }, { optional: flag }) }),
  struct({ persistentVolumeClaim: struct({ claimName: word }, { readOnly: flag }) }),
  struct({ emptyDir: struct({}, { medium: oneOf('Memory'), sizeLimit: oneOf('1Gi', '2048Mi', 1000) }) }),
  // With no source, the server fills in an emptyDir.
  struct({}),
]);

export const selector = immutable({ matchLabels: { app: 'web' } });

export const podTemplate = (required: Record<string, Shape> = {}) =>
  struct({
    metadata: struct({ labels: struct({ app: immutable('web') }, { track: word }) }, { annotations }),
    spec: struct(
      { containers: listOf(container, ['name']), ...required },
      {
        volumes: listOf(volume, ['name']),
        nodeSelector: labels,
        serviceAccountName: word,
        imagePullSecrets: listOf(struct({ name: word }), ['name']),
        tolerations: listOf(struct({ key: word, operator: oneOf('Exists') }, { effect: oneOf('NoSchedule') })),
        terminationGracePeriodSeconds: oneOf(0, 30, 60),
        securityContext: struct({}, { fsGroup: oneOf(0, 2000), supplementalGroups: listOf(oneOf(1, 2, 3)) }),
      },
    ),
  });
