// Preloaded, it makes a plain file answer tt-kmd's question for a device's identity, which is all that UMD
// asks as it lists devices. The file holds the number of its PCI bus, in hex.
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { kGetDeviceInfo = 0xfa00 };

typedef struct {
  uint32_t room, size;
  uint16_t vendor, product, subsystem_vendor, subsystem, bus_device_function, dma_size, domain;
} DeviceInfo;

int ioctl(int fd, unsigned long request, ...) {
  va_list arguments;
  va_start(arguments, request);
  DeviceInfo* info = va_arg(arguments, DeviceInfo*);
  va_end(arguments);
  char bus[3] = "";
  if (request != kGetDeviceInfo || pread(fd, bus, 2, 0) != 2)
    return (int)syscall(SYS_ioctl, fd, request, info);
  *info = (DeviceInfo){.room = info->room,
                       .size = info->room,
                       .vendor = 0x1e52,
                       .product = 0x401e,
                       .bus_device_function = (uint16_t)(strtoul(bus, NULL, 16) << 8)};
  return 0;
}
