package simulator

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/headwater/headwater/handlers/kongo"
)

var categoryShares = []struct {
	category kongo.Category
	share    float64
}{
	{kongo.Perishable, 0.2},
	{kongo.Hazardous, 0.05},
	{kongo.Fragile, 0.15},
	{kongo.Edible, 0.2},
	{kongo.Medicinal, 0.05},
	{kongo.Bulky, 0.1},
	{kongo.Dry, 0.15},
}

var classes = []kongo.Class{kongo.Frozen, kongo.Cold, kongo.Cool, kongo.Room, kongo.Ambient}

// newGoods makes goods that suit the temperature of their first warehouse.
func newGoods(random *rand.Rand, index int, thermostat float64) kongo.Goods {
	goods := kongo.Goods{
		Tag:        kongo.Tag(fmt.Sprintf("g-%d", index)),
		Weight:     kongo.Kg(random.Int64N(200)),
		Categories: []kongo.Category{},
	}
	for _, c := range categoryShares {
		if random.Float64() < c.share {
			goods.Categories = append(goods.Categories, c.category)
		}
	}
	if class := pick(random, classes); class.Allows(thermostat) {
		goods.Temperature = &class
	}
	if goods.Is(kongo.Perishable) {
		const longestLifeInHours = 30 * 24
		goods.UseBy = new(kongo.At(epoch.Add(time.Duration(random.IntN(longestLifeInHours)) * time.Hour)))
	}
	return goods
}
