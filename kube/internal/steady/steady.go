package steady

import (
	"crypto/sha256"
	"encoding/json"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/upgradekit/upgradekit/kube/internal/apiclient"
	"github.com/upgradekit/upgradekit/kube/internal/fields"
)

// refreshAfter is how long a message stands that is out of date only in its details.
const refreshAfter = 30 * time.Second

// said has the last message on each topic of each object. It is package state, since
// callers make a new Roller or Migrator for each reconcile. Losing it costs one write.
var said = cache.NewExpiring() // from key to saying

type key struct {
	uid        types.UID
	name       client.ObjectKey
	generation int64
	topic      [sha256.Size]byte
}

type saying struct {
	message string
	at      time.Time
	status  [sha256.Size]byte // as it was before the caller had the message
}

// Message returns what to show in obj's status: latest, or the message on the same topic
// that was returned a moment ago. A status write wakes the reconciler. If each try had a new
// byte count to write, it would never sleep, however long a wait it had asked for.
//
// The earlier message stands only if the status has changed since, as it does when the
// caller writes it there. A caller that shows no message always gets the latest.
func Message(api apiclient.API, obj client.Object, topic, latest string) string {
	if topic == "" || topic == latest {
		return latest
	}
	k := key{obj.GetUID(), client.ObjectKeyFromObject(obj), obj.GetGeneration(), sha256.Sum256([]byte(topic))}
	now := saying{message: latest, at: api.Now(), status: statusDigest(obj)}
	if value, found := said.Get(k); found {
		earlier := value.(saying)
		if now.at.Sub(earlier.at) < refreshAfter && earlier.status != now.status && !isQuiet(obj) {
			return earlier.message
		}
	}
	said.Set(k, now, refreshAfter)
	return latest
}

func statusDigest(obj client.Object) [sha256.Size]byte {
	whole, _ := fields.Of(obj)               // One that fails here fails at its write too.
	data, _ := json.Marshal(whole["status"]) // It came from JSON.
	return sha256.Sum256(data)
}

// isQuiet reports whether the server says that nobody has written the status for a while.
// Its times are real ones, whatever the API's clock says.
func isQuiet(obj client.Object) bool {
	var last time.Time
	for _, e := range obj.GetManagedFields() {
		if e.Subresource == "status" && e.Time != nil && e.Time.After(last) {
			last = e.Time.Time
		}
	}
	return !last.IsZero() && time.Since(last) >= refreshAfter
}

// told has what was said of each generation of each object.
var told = cache.NewExpiring()

// IsNews reports whether a topic comes up for the first time in this generation of obj. It
// forgets an object that it has not been asked about for a day.
func IsNews(obj client.Object, topic string) bool {
	k := key{uid: obj.GetUID(), name: client.ObjectKeyFromObject(obj), topic: sha256.Sum256([]byte(topic))}
	generation, found := told.Get(k)
	told.Set(k, obj.GetGeneration(), 24*time.Hour)
	return !found || generation != obj.GetGeneration()
}
