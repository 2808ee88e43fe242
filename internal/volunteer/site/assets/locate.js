// locate gives the device's position as "LAT,LON", if it is good to so many metres. instead names the choice for typing one.
export async function locate(metres, instead) {
  const { latitude, longitude, accuracy } = await new Promise((keep, fail) => navigator.geolocation.getCurrentPosition(found => keep(found.coords), error => fail(new Error(
    error.code === error.PERMISSION_DENIED
      ? `This page may not see your position. Allow that in your browser’s settings, or choose “${instead}”.`
      : `Your position could not be found. Try again outdoors, or choose “${instead}”.`)),
  { enableHighAccuracy: true, timeout: 20000, maximumAge: 0 }));
  if (accuracy > metres) {
    throw new Error(`Your position is known only to ${Math.round(accuracy)} m, which is too rough for this map. Turn on precise location, or try again outdoors.`);
  }
  return `${latitude},${longitude}`;
}
