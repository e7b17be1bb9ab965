package migratetest_test

import (
	"encoding/json"
	"log/slog"
	"math/big"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/upgradekit/upgradekit/internal/textdiff"
	"github.com/upgradekit/upgradekit/migrate/migratetest"
)

// upper is a string with a text form of its own.
type upper string

func (u *upper) UnmarshalText(text []byte) error {
	*u = upper(strings.ToUpper(string(text)))
	return nil
}

// phase is written as a name or as a number. Its text form takes only names.
type phase string

func (p *phase) UnmarshalText(text []byte) error {
	var level slog.Level
	*p = phase("text " + string(text))
	return level.UnmarshalText(text)
}

func (p *phase) UnmarshalJSON(data []byte) error {
	*p = phase("json " + string(data))
	return nil
}

type (
	Deep  struct{ Near, Far int }
	Left  struct{ Deep }
	Right struct {
		Near, Tie int
		Other     int `json:"Won"`
	}
	Third  struct{ Tie, Won int }
	hidden struct{ Shown int }
	named  struct{ Inner int }
	absent struct{ Lost int }
)

// everything has a field for each rule of encoding/json.
type everything struct {
	Name string `json:"name"`

	Int    int64   `json:"int,string"`
	Uint   *uint8  `json:"uint,omitempty,string"`
	Float  float64 `json:"float,string"`
	Bool   bool    `json:"bool,string"`
	String string  `json:"string,string"`

	ByInt  map[int8]string    `json:"byInt"`
	ByUint map[uint]bool      `json:"byUint"`
	ByAddr map[netip.Addr]int `json:"byAddr"`
	ByText map[upper]int      `json:"byText"`

	Pair   [2]int        `json:"pair"`
	Grid   [2][1]*string `json:"grid"`
	Digest [2]byte       `json:"digest"`
	Bytes  []byte        `json:"bytes"`
	Small  float32       `json:"small"`

	Number json.Number      `json:"number"`
	Raw    json.RawMessage  `json:"raw"`
	RawPtr *json.RawMessage `json:"rawPtr"`
	Big    *big.Int         `json:"big"`
	Time   time.Time        `json:"time"`
	Phase  phase            `json:"phase"`

	Dash    int `json:"-,"` //nolint:staticcheck // The name is "-".
	Skipped int `json:"-"`
	BadTag  int `json:"a\\b"` //nolint:staticcheck // A name that is not allowed counts as none.
	Old     int `json:"podCidr"`
	New     int `json:"podCIDR"`

	Left
	*Right
	Third
	hidden
	named `json:"named"`
	*absent
}

func loadOne(t *testing.T, file, text string) (everything, error) {
	t.Helper()
	objects, err := migratetest.Load[everything](dirOf(t, map[string]string{"a.before." + file: text}))
	return objects["a"], err
}

func TestLoadAgreesWithEncodingJSON(t *testing.T) {
	for _, fields := range []string{
		`"int":"-9007199254740993"`, `"int":"x"`, `"int":""`, `"int":"1.5"`, `"int":null`, `"int":"null"`, `"int":[]`,
		`"uint":"255"`, `"uint":"256"`, `"uint":"null"`, `"float":"1.30"`, `"bool":"true"`, `"bool":"2"`, `"string":"\"a\\n\""`,
		`"byInt":{"-1":"a","2":"b"}`, `"byInt":{"128":"a"}`, `"byInt":{"x":"a"}`, `"byInt":{}`, `"byUint":{"7":true}`, `"byUint":{"-7":true}`,
		`"byAddr":{"10.0.0.1":1}`, `"byAddr":{"10":1}`, `"byText":{"a":1}`,
		`"pair":[1,2]`, `"pair":[1]`, `"pair":[1,2,"x"]`, `"pair":null`, `"pair":{}`, `"pair":["x"]`, `"grid":[["a"],[null]]`,
		`"digest":[1,2]`, `"digest":"AQI="`, `"bytes":"AQI="`, `"bytes":[1,2]`, `"bytes":""`, `"bytes":"!"`,
		`"small":3.4028235e+38`, `"small":1e+39`, `"small":0.1`,
		`"number":1.30`, `"number":12345678901234567890123`, `"number":"7"`, `"number":"x"`, `"number":true`,
		`"raw":{"a":[1.30,"x"]}`, `"raw":"x"`, `"raw":null`, `"rawPtr":null`, `"rawPtr":1`,
		`"big":12345678901234567890123`, `"time":"2020-01-02T03:04:05Z"`, `"time":null`, `"time":"x"`, `"phase":"info"`, `"phase":2`,
		`"-":1`, `"BadTag":1`,
		`"podCidr":1`, `"podCIDR":2`, `"podCidr":1,"podCIDR":2`,
		`"Near":1`, `"Far":1`, `"Won":1`, `"Shown":1`, `"named":{"Inner":1}`, `"named":null`, `"Lost":1`,
	} {
		text := `{"name":"a",` + fields + `}`
		var want everything
		wantErr := json.Unmarshal([]byte(text), &want)
		asYAML, err := textdiff.YAML(json.RawMessage(text))
		require.NoError(t, err)
		for file, text := range map[string]string{"json": text, "yaml": asYAML} {
			got, err := loadOne(t, file, text)
			if wantErr != nil {
				assert.ErrorContains(t, err, "a.before."+file+":", fields)
			} else if assert.NoError(t, err, fields) {
				assert.Equal(t, want, got, fields)
			}
		}
	}
}

func TestLoadRefusesWhatEncodingJSONWouldDrop(t *testing.T) {
	for _, key := range []string{"Skipped", "PODCIDR", "Tie", "Inner", "near"} {
		_, err := loadOne(t, "yaml", "name: a\n"+key+": 1")
		assert.ErrorContains(t, err, "a.before.yaml:2: "+key+": a migratetest_test.everything has no such field")
	}
}

func TestLoadKeepsTheReadersOwnRules(t *testing.T) {
	got, err := loadOne(t, "yaml", "int: 3\nbool: yes\nstring: 1.30\nbyInt: {1: a}\nnumber: 0x10")
	require.NoError(t, err)
	assert.Equal(t, everything{Int: 3, Bool: true, String: "1.30", ByInt: map[int8]string{1: "a"}, Number: "16"}, got)

	_, err = loadOne(t, "yaml", "byInt:\n  1: a\n  '01': b")
	assert.ErrorContains(t, err, "a.before.yaml:3: byInt.01: repeats")
}
