package distribute

// These are the few fields of the Kubernetes API that the manifest sets. The
// API's own Go modules would outweigh the rest of the program.

type header struct {
	APIVersion string   `yaml:"apiVersion"`
	Kind       string   `yaml:"kind"`
	Metadata   metadata `yaml:"metadata"`
}

type metadata struct {
	Name      string            `yaml:"name,omitempty"`
	Namespace string            `yaml:"namespace,omitempty"`
	Labels    map[string]string `yaml:"labels"`
}

type configMap struct {
	header     `yaml:",inline"`
	Data       map[string]text   `yaml:"data"`
	BinaryData map[string]string `yaml:"binaryData,omitempty"`
}

type job struct {
	header `yaml:",inline"`
	Spec   jobSpec `yaml:"spec"`
}

type jobSpec struct {
	CompletionMode string      `yaml:"completionMode"`
	Completions    int         `yaml:"completions"`
	Parallelism    int         `yaml:"parallelism"`
	BackoffLimit   int         `yaml:"backoffLimit"`
	Template       podTemplate `yaml:"template"`
}

type podTemplate struct {
	Metadata metadata `yaml:"metadata"`
	Spec     podSpec  `yaml:"spec"`
}

type podSpec struct {
	RestartPolicy       string      `yaml:"restartPolicy"`
	MountServiceAccount bool        `yaml:"automountServiceAccountToken"`
	EnableServiceLinks  bool        `yaml:"enableServiceLinks"`
	Security            podSecurity `yaml:"securityContext"`
	Spread              []spread    `yaml:"topologySpreadConstraints"`
	Containers          []container `yaml:"containers"`
	Volumes             []volume    `yaml:"volumes"`
}

type podSecurity struct {
	RunAsNonRoot bool    `yaml:"runAsNonRoot"`
	RunAsUser    int     `yaml:"runAsUser,omitempty"`
	RunAsGroup   int     `yaml:"runAsGroup,omitempty"`
	Seccomp      seccomp `yaml:"seccompProfile"`
}

type seccomp struct {
	Type string `yaml:"type"`
}

type spread struct {
	MaxSkew           int      `yaml:"maxSkew"`
	TopologyKey       string   `yaml:"topologyKey"`
	WhenUnsatisfiable string   `yaml:"whenUnsatisfiable"`
	Selector          selector `yaml:"labelSelector"`
}

type selector struct {
	MatchLabels map[string]string `yaml:"matchLabels"`
}

type container struct {
	Name      string            `yaml:"name"`
	Image     string            `yaml:"image"`
	Args      []string          `yaml:"args"`
	Env       []envVar          `yaml:"env,omitempty"`
	Resources resources         `yaml:"resources"`
	Security  containerSecurity `yaml:"securityContext"`
	Mounts    []mount           `yaml:"volumeMounts"`
}

type envVar struct {
	Name      string    `yaml:"name"`
	ValueFrom envSource `yaml:"valueFrom"`
}

type envSource struct {
	Secret secretKey `yaml:"secretKeyRef"`
}

type secretKey struct {
	Name     string `yaml:"name"`
	Key      string `yaml:"key"`
	Optional bool   `yaml:"optional,omitempty"`
}

type resources struct {
	Requests quantities `yaml:"requests"`
}

type quantities struct {
	CPU    string `yaml:"cpu,omitempty"`
	Memory string `yaml:"memory,omitempty"`
}

type containerSecurity struct {
	AllowPrivilegeEscalation bool         `yaml:"allowPrivilegeEscalation"`
	ReadOnlyRootFilesystem   bool         `yaml:"readOnlyRootFilesystem"`
	Capabilities             capabilities `yaml:"capabilities"`
}

type capabilities struct {
	Drop []string `yaml:"drop"`
}

type mount struct {
	Name      string `yaml:"name"`
	MountPath string `yaml:"mountPath"`
	ReadOnly  bool   `yaml:"readOnly"`
}

type volume struct {
	Name      string `yaml:"name"`
	ConfigMap named  `yaml:"configMap"`
}

type named struct {
	Name string `yaml:"name"`
}
