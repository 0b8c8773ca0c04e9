# Checks each node's RDMA ports, sets its condition RDMAProblem, and serves the ports' metrics on port 9315.
# Before you apply it, set the image, the RDMA resource's name, and the rails in the ConfigMap.
apiVersion: v1
kind: Namespace
metadata:
  name: fabric-diags
  labels:
    # The host's network and a host's folder are beyond the baseline profile. No container here is privileged.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ConfigMap
metadata: {name: fabric-diags, namespace: fabric-diags}
data:
  ibdoctor.conf: |
    #ports=8
    #rate=400
    # The pod's own limit says nothing about the jobs'.
    skip=locked-memory
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: node-check, namespace: fabric-diags}
---
# For node-problem-detector, to set the condition and to write an event when it changes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: fabric-diags-node-check}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: fabric-diags-node-check}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: fabric-diags-node-check}
subjects:
  - {kind: ServiceAccount, name: node-check, namespace: fabric-diags}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: node-check, namespace: fabric-diags}
spec:
  selector:
    matchLabels: {app: fabric-diags-node-check}
  template:
    metadata:
      labels: {app: fabric-diags-node-check}
    spec:
      serviceAccountName: node-check
      # The kernel shows the ports' counters, and RoCE's addresses, only in the host's network namespace.
      hostNetwork: true
      # Node Feature Discovery gives this label to the nodes with an NVIDIA adapter.
      nodeSelector: {feature.node.kubernetes.io/pci-15b3.present: "true"}
      # It must stay on a node that was tainted for its finding.
      tolerations: [{operator: Exists}]
      securityContext:
        # Root owns the state folder, and the umad files through which the switch's end of each cable is read.
        runAsUser: 0
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: check
          image: fabric-diags
          command:
            - node-problem-detector
            - --config.custom-plugin-monitor=/opt/fabric-diags/share/fabric-diags/npd.json
            - --port=0
            - --prometheus-port=0
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            # The shared device plugin passes the files of /dev/infiniband in, which saves a privileged container.
            limits: {memory: 256Mi, rdma/rdma_shared_device_a: 1}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/fabric-diags, readOnly: true}
            - {name: state, mountPath: /var/lib/fabric-diags}
        - name: metrics
          image: fabric-diags
          command: [ibcollect, --local, --interval, 30s, --listen, "0.0.0.0:9315"]
          ports: [{name: metrics, containerPort: 9315}]
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 128Mi, rdma/rdma_shared_device_a: 1}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/fabric-diags, readOnly: true}
            - {name: state, mountPath: /var/lib/fabric-diags}
      volumes:
        - name: settings
          configMap: {name: fabric-diags}
        # So that a finding outlives the pod and a reboot, and the host's own ibdoctor sees and can acknowledge it.
        - name: state
          hostPath: {path: /var/lib/fabric-diags, type: DirectoryOrCreate}
