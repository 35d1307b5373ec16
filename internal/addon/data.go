package addon

import (
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// DataOf returns the files in a ConfigMap or a Secret, whether it comes from a server or from a manifest.
func DataOf(object *unstructured.Unstructured) (Data, error) {
	data := Data{Name: object.GetKind() + " " + object.GetName(), Files: map[string][]byte{}}
	var err error
	var texts map[string]string
	var binary map[string][]byte
	if object.GetKind() == "Secret" {
		var secret corev1.Secret
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &secret)
		texts, binary, data.Salt = secret.StringData, secret.Data, string(secret.UID)
	} else {
		var configMap corev1.ConfigMap
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &configMap)
		texts, binary = configMap.Data, configMap.BinaryData
	}
	if err != nil { // It may quote a value.
		return Data{}, fmt.Errorf("%s is not valid: each value must be a string, and in base64 where that is due",
			data.Name)
	}
	maps.Copy(data.Files, binary)
	for key, text := range texts {
		data.Files[key] = []byte(text)
	}
	return data, nil
}
