package rows

import (
	"fmt"
	"strings"
)

// These are what sensors themselves answer on a home network.

// The firmware of sensor.community names each value after the part that measured it.
const (
	communityPM1         = "pmsp0 sps30p0 npmp0"
	communityPM25        = "sdsp2 pmsp2 sps30p2 hpmp2 npmp2"
	communityPM10        = "sdsp1 pmsp1 sps30p1 hpmp1 npmp1"
	communityTemperature = "temperature bme280temperature bmp280temperature bmptemperature sht3xtemperature " +
		"htu21dtemperature ds18b20temperature"
	communityHumidity = "humidity bme280humidity sht3xhumidity htu21dhumidity"
	communityPressure = "bme280pressure bmp280pressure bmppressure"
)

// communityDevice is /data.json, or what the same firmware sends. Its plain P1 and P2 are a PPD42NS's, and are not taken.
var communityDevice = &export{
	note:  "it looks like a sensor.community sensor's own data",
	signs: signs("software_version", "age|esp8266id", `sensordatavalues\.value_type`),
	columns: map[string]string{
		"pm1": communityPM1, "pm25": communityPM25, "pm10": communityPM10,
		"temperature": communityTemperature, "humidity": communityHumidity, "pressure": communityPressure,
	},
	units: map[string]string{
		"µg/m³":      strings.Join([]string{communityPM1, communityPM25, communityPM10}, " "),
		countingUnit: "p1 p2", "°C": communityTemperature, "%": communityHumidity, "Pa": communityPressure,
	},
}

// airGradientDevice is /measures/current.
var airGradientDevice = &export{
	note:  "it looks like an AirGradient monitor's own data, so its uncorrected values are taken",
	signs: signs("serialno", "pm02|rco2|atmp"),
	columns: map[string]string{
		"pm1": "pm01", "pm25": "pm02", "pm10": "pm10", "temperature": "atmp", "humidity": "rhum", "co2": "rco2",
	},
	units: map[string]string{
		"µg/m³": "pm01 pm02 pm10 pm02compensated pm01standard pm02standard pm10standard",
		"°C":    "atmp atmpcompensated", "%": "rhum rhumcompensated", "ppm": "rco2",
	},
}

// purpleAirDevice is /json.
func purpleAirDevice() *export {
	e := purpleAir("datetime", signs("SensorId", "DateTime", "pm2_5_atm"))
	e.note = "it looks like a PurpleAir sensor's own data, so channel A is taken, with no correction"
	// Id counts its answers, and the statuses are those of its clock and its uploads.
	e.harmless = []string{"Id"}
	for i := range 11 {
		e.harmless = append(e.harmless, fmt.Sprintf("status_%d", i))
	}
	return e
}
