package engine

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

// keyForms are the encodings of a partition's first keys. They tell a key that has no state from
// one that is written in another way than the records' are. The partition's lock guards them.
type keyForms struct {
	forms   []keyform.Form
	sampled int
}

// add reports whether more keys are wanted.
func (k *keyForms) add(key []byte) bool {
	if len(key) > 0 && k.sampled < formSamples {
		if form := keyform.Of(key); !slices.Contains(k.forms, form) {
			k.forms = append(k.forms, form)
		}
		k.sampled++
	}
	return k.sampled < formSamples
}

func (k *keyForms) addFetched(records []*record.Record) {
	for i := 0; i < len(records) && k.add(records[i].Key); i++ {
	}
}

// formsIn leaves half the samples for the records to come.
func formsIn(state store.Store, declared []*plan.Store) (k keyForms) {
	for _, s := range declared {
		_ = state.Each(s.Name, func(key store.Key, _ store.Value) error {
			if k.sampled >= formSamples/2 {
				return errors.New("enough")
			}
			k.add([]byte(key.Record))
			return nil
		})
	}
	return k
}

// check is for a key without state. Among text keys, any key can be missing.
func (k *keyForms) check(key string) error {
	form := keyform.Of([]byte(key))
	if len(k.forms) == 0 || slices.ContainsFunc(k.forms, func(f keyform.Form) bool { return f == keyform.Text || keyform.MayMeet(f, form) }) {
		return nil
	}
	return otherKeys(k.forms[0].Name)
}

// otherKeys is the error of a query whose key is not encoded as the records' are. It has the name of their form.
type otherKeys string

func (o otherKeys) Error() string {
	return "a query takes a key byte for byte as the records have it, and theirs are " + string(o)
}
