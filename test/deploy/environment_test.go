package deploy

import (
	"fmt"
	"maps"
	"regexp"

	corev1 "k8s.io/api/core/v1"
)

// containerEnvironment works out the variables of a pod's one container, in
// the kubelet's order. It refuses the sources that it does not know.
func containerEnvironment(pod *corev1.Pod, configMap func(name string) (map[string]string, error)) (map[string]string, error) {
	container := pod.Spec.Containers[0]
	env := map[string]string{}
	for _, source := range container.EnvFrom {
		if source.ConfigMapRef == nil {
			return nil, fmt.Errorf("cannot read variables from %v", source)
		}
		data, err := configMap(source.ConfigMapRef.Name)
		if err != nil {
			return nil, err
		}
		maps.Copy(env, data)
	}
	fields := map[string]string{"metadata.name": pod.Name, "metadata.namespace": pod.Namespace}
	for _, variable := range container.Env {
		switch from := variable.ValueFrom; {
		case from == nil:
			env[variable.Name] = expand(variable.Value, env)
		case from.FieldRef != nil && fields[from.FieldRef.FieldPath] != "":
			env[variable.Name] = fields[from.FieldRef.FieldPath]
		default:
			return nil, fmt.Errorf("cannot read %s from %v", variable.Name, from)
		}
	}
	return env, nil
}

var variableReference = regexp.MustCompile(`\$\(\w+\)`)

// expand replaces each $(NAME) that env defines.
func expand(text string, env map[string]string) string {
	return variableReference.ReplaceAllStringFunc(text, func(reference string) string {
		if value, ok := env[reference[2:len(reference)-1]]; ok {
			return value
		}
		return reference
	})
}
