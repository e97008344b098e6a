# Runs the tasks in /data/tasks as four shards. The claim `proctor-data` holds them, and gets the run roots.
apiVersion: batch/v1
kind: Job
metadata:
  name: proctor
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 5
  template:
    spec:
      serviceAccountName: proctor
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      volumes:
        - name: data
          persistentVolumeClaim: { claimName: proctor-data }
      containers:
        - name: proctor
          image: registry.example.com/team/proctor-runner:1
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
          env:
            - { name: HOME, value: /tmp }
            - { name: SHARDS, value: "4" }
            - { name: REGISTRY, value: registry.example.com/team }
          # Each shard has a runs folder of its own, since SQLite cannot share a database between machines.
          command:
            - sh
            - -c
            - |
                shard=$((JOB_COMPLETION_INDEX + 1))
                root=/data/shard-$shard/run
                [ ! -d $root ] || exec proctor resume $root --runs-dir ${root%/*}
                exec proctor run /data/tasks --solver golden --shard $shard/$SHARDS --output-dir $root \
                  --sandbox kubernetes --option sandbox.registry=$REGISTRY --jobs 30 --retries 3
