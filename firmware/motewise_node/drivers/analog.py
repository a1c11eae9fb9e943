"""A voltage on an ADC pin: the mean and the standard deviation of a burst, in volts."""

from machine import ADC, Pin

from motewise_node.drivers import Sensor, pause

BUS = "adc"
CHANNELS = (("mean", 0, 3.6), ("spread", 0, 3.6))

_BURST = 100  # a millisecond apart: about whole cycles of both 50 Hz and 60 Hz mains
_FULL_SCALE = 0xFFF0


class Driver(Sensor):
    def setup(self) -> None:
        self._adc = ADC(Pin(self.spec["pin"]), atten=ADC.ATTN_11DB)

    def read(self, up_ms: int) -> tuple:
        # Whole millivolts keep the sums exact and small, where float32 would lose a small spread.
        first = (self._adc.read_uv() + 500) // 1000
        total = squares = 0
        clipped = True
        for _ in range(_BURST):
            step = (self._adc.read_uv() + 500) // 1000 - first
            total += step
            squares += step * step
            clipped = clipped and self._adc.read_u16() >= _FULL_SCALE
            pause(1)
        if clipped:
            return "saturated", "saturated"
        spread = (_BURST * squares - total * total) ** 0.5 / _BURST
        return round((first + total / _BURST) / 1000, 4), round(spread / 1000, 4)
