package source

import (
	"errors"
	"slices"

	"github.com/headwater/headwater/internal/format/keyform"
	"github.com/headwater/headwater/internal/plan"
	"github.com/headwater/headwater/internal/record"
	"github.com/headwater/headwater/internal/state/store"
)

// formSamples is how many of a partition's keys are looked at.
const formSamples = 64

// KeyForms are the encodings of a partition's first keys. They tell a key that has no state from
// one that is written in another way than the records' are. The partition's lock guards them.
type KeyForms struct {
	forms   []keyform.Form
	sampled int
}

// add reports whether more keys are wanted.
func (k *KeyForms) add(key []byte) bool {
	if len(key) > 0 && k.sampled < formSamples {
		if form := keyform.Of(key); !slices.Contains(k.forms, form) {
			k.forms = append(k.forms, form)
		}
		k.sampled++
	}
	return k.sampled < formSamples
}

// AddFetched takes as many keys as are still wanted.
func (k *KeyForms) AddFetched(records []*record.Record) {
	for i := 0; i < len(records) && k.add(records[i].Key); i++ {
	}
}

// FormsIn leaves half the samples for the records to come.
func FormsIn(state store.Store, declared []*plan.Store) (k KeyForms) {
	for _, s := range declared {
		sampleState(state, s, func(key []byte) bool { return k.sampled < formSamples/2 && k.add(key) })
	}
	return k
}

// sampleState visits the record keys of a state for as long as more are wanted.
func sampleState(state store.Store, declared *plan.Store, more func(key []byte) bool) {
	_ = state.Each(declared.Name, func(key store.Key, _ store.Value) error {
		if !more([]byte(key.Record)) {
			return errors.New("enough")
		}
		return nil
	})
}

// Check is for a key without state. Among text keys, any key can be missing.
func (k *KeyForms) Check(key string) error {
	form := keyform.Of([]byte(key))
	if len(k.forms) == 0 || slices.ContainsFunc(k.forms, func(f keyform.Form) bool { return f == keyform.Text || keyform.MayMeet(f, form) }) {
		return nil
	}
	return OtherKeys(k.forms[0].Name)
}

// OtherKeys is the error of a query whose key is not encoded as the records' are. It has the name of their form.
type OtherKeys string

func (o OtherKeys) Error() string {
	return "a query takes a key byte for byte as the records have it, and theirs are " + string(o)
}
