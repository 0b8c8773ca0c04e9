# Probes the RoCE paths among some nodes, with one pod on each. It uses the namespace of kubernetes-node-check.yaml.
# Set the image and the RDMA resource's name. Name the nodes in the command and in the affinity, and give their number twice.
# Then: kubectl logs -n fabric-diags -l job-name=mesh --tail=-1 | ibmesh --merge
apiVersion: batch/v1
kind: Job
metadata: {name: mesh, namespace: fabric-diags}
spec:
  completions: 2
  parallelism: 2
  # A pod that finds a fault exits 1. That must neither restart it nor end the others.
  completionMode: Indexed
  backoffLimitPerIndex: 0
  activeDeadlineSeconds: 900
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      # For the rails' own addresses, and for the node's name, by which each pod finds itself in the list.
      hostNetwork: true
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [gpu01, gpu02]}]
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: mesh
          image: fabric-diags
          # Add --bandwidth to load the links, which works on InfiniBand too.
          command: [ibmesh, --serve, --json, --gather, 60s, "gpu[01-02]"]
          # A port of the host also keeps two of these pods off one node.
          ports: [{containerPort: 18525, protocol: UDP}]
          resources:
            limits: {memory: 1Gi, rdma/rdma_shared_device_a: 1}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            # IPC_LOCK lets it register its buffers under a low locked-memory limit. Only root gets a capability.
            runAsUser: 0
            capabilities: {drop: [ALL], add: [IPC_LOCK]}
