package document_test

import (
	"fmt"
	"strings"

	"github.com/upgradekit/upgradekit/internal/document"
)

func ExampleRead() {
	const file = `addons:
- {name: dns, version: 1.30}
- {name: cni, version: [2]}
- {Name: csi, Version: "3.1"}
`
	for doc, err := range document.Read(strings.NewReader(file), document.Options{Name: "addons.yaml"}) {
		var list struct{ Addons []document.Node }
		if err == nil {
			err = doc.Decode(&list)
		}
		if err != nil {
			fmt.Println(err)
			return
		}
		for _, entry := range list.Addons {
			var addon struct{ Name, Version string }
			if err := entry.Decode(&addon); err != nil {
				fmt.Println(err)
				continue
			}
			fmt.Println(entry.Line(), addon.Name, addon.Version)
		}
	}
	// Output:
	// 2 dns 1.30
	// addons.yaml:3: addons[1].version: found a list, want text
	// 4 csi 3.1
}
