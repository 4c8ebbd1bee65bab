#include "sim/report/wav_writer.hpp"

#include <sndfile.h>

#include <cerrno>
#include <cstring>

#include "peripherals/devices/speaker.hpp"

namespace beamsim {

WavWriter::WavWriter(const std::string& path) : file_(path), sound_(nullptr, sf_close) {
  SF_INFO format{.samplerate = Speaker::sample_rate,
                 .channels = Speaker::channels,
                 .format = SF_FORMAT_WAV | SF_FORMAT_PCM_16};
  sound_.reset(sf_open_fd(file_.descriptor(), SFM_WRITE, &format, SF_FALSE));
  if (!sound_) file_.fail(sf_strerror(nullptr));
}

void WavWriter::add(std::span<const std::int16_t> samples) {
  if (!sound_) return;
  const sf_count_t written = sf_write_short(sound_.get(), samples.data(), std::ssize(samples));
  if (written == std::ssize(samples)) return;
  const std::string cause = std::strerror(errno);
  sound_.reset();
  file_.spoil(cause);
}

void WavWriter::finish() {
  const int error = sound_ ? sf_close(sound_.release()) : 0;
  if (error != 0) file_.spoil(sf_error_number(error));
  file_.commit();
}

}  // namespace beamsim
