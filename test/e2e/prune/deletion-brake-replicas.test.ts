import { expect, test } from '@jest/globals';
import { parse } from 'yaml';
import {
  consistently,
  describeWithShared,
  eventually,
  fleetcast,
  multiClusterSecret,
  placedOn,
  sharedFile,
  untilGone,
  untilMember,
  useFleet,
} from '../../support/index.js';

describeWithShared("with two replicas, under Verrazzano's own CRDs", () => {
  const fleet = useFleet({ service: false });
  const { hub, paris, tokyo, lima } = fleet;
  const env = { FLEETCAST_DELETION_BRAKE_COPIES: '2' };
  const copy = 'Secret/default/db';
  const approve = (target: string) => fleetcast(['approve', target], { env: { KUBECONFIG: hub.kubeconfigFile } });

  test('a Secret that leaves every member is held in every lane, and stays held when lanes move', async () => {
    await hub.apply(parse(sharedFile('verrazzano/crds/clusters.verrazzano.io_multiclustersecrets.yaml')));
    const replicas = await Promise.all([fleet.startService({ env }), fleet.startService({ env })]);
    await eventually(async () =>
      expect(await Promise.all(replicas.map((replica) => replica.metric('fleetcast_lanes')))).toEqual([2, 2]),
    );
    const owner = await hub.apply(multiClusterSecret('db', { a: 'b' }, placedOn('paris', 'tokyo', 'lima')));
    const untilAll = (expected: object) =>
      Promise.all(fleet.members.map(({ name }) => untilMember(hub, owner, name, expected)));
    await untilAll({ state: 'Succeeded' });

    await hub.patch(owner, { spec: { placement: placedOn('typo') } });
    await untilAll({ message: expect.stringMatching(/^Holding 1 deletion .* this object has delivered/) });
    await eventually(async () => (await approve('member/paris')).code === 0);
    await untilGone(paris, copy);
    await eventually(async () => expect((await hub.get<any>(owner)).status.clusters).toHaveLength(3));

    const onHub = hub.record();
    await replicas[0].terminate();
    for (const cluster of ['tokyo', 'lima'])
      await eventually(async () => (await replicas[1].metric('fleetcast_deletions_held', { cluster })) === 1);
    await consistently(() => expect(onHub.writes({ resource: 'multiclustersecrets' })).toEqual([]), { forMs: 500 });

    expect((await approve('mcsecret/db')).stdout).toContain('Approved 2 deletions');
    await Promise.all([untilGone(tokyo, copy), untilGone(lima, copy)]);
  });
});
