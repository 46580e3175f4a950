// The symbols of tt-metal that the tracker replaces or calls. Header-only, so that tools outside the job can
// say which of them an installation has.
//
// A symbol can be replaced only if the runtime reaches it through a relocation: an export is not enough,
// since the compiler inlines calls within one unit. Spellings are those of ttnn 0.66 to 0.81.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

// The spellings are macros because the hooks need them as assembler labels.
// clang-format off
#define TTMEM_STD_STRING "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
#define TTMEM_STD_SPAN "St4spanIKjLm18446744073709551615EE"
#define TTMEM_BANK_MAP "RKSt13unordered_mapIjlSt4hashIjESt8equal_toIjESaISt4pairIKjlEEE"

#define TTMEM_SYM_ListCreate "_ZN2tt8tt_metal9allocator11FreeListOptC1EmmmmNS2_12SearchPolicyE"
#define TTMEM_SYM_ListAllocate "_ZN2tt8tt_metal9allocator11FreeListOpt8allocateEmbm"
#define TTMEM_SYM_ListAllocateAt "_ZN2tt8tt_metal9allocator11FreeListOpt19allocate_at_addressEmm"
#define TTMEM_SYM_ListFree "_ZN2tt8tt_metal9allocator11FreeListOpt10deallocateEm"
#define TTMEM_SYM_ListHoles "_ZNK2tt8tt_metal9allocator11FreeListOpt19available_addressesEm"
#define TTMEM_SYM_ListClear "_ZN2tt8tt_metal9allocator11FreeListOpt5clearEv"
#define TTMEM_SYM_ListShrink "_ZN2tt8tt_metal9allocator11FreeListOpt11shrink_sizeEmb"
#define TTMEM_SYM_ListReset "_ZN2tt8tt_metal9allocator11FreeListOpt10reset_sizeEv"
#define TTMEM_SYM_ListStatistics "_ZNK2tt8tt_metal9allocator11FreeListOpt14get_statisticsEv"
#define TTMEM_SYM_ArenaAllocate "_ZN2tt8tt_metal17PersistentL1Arena8allocateERKNS0_12CoreRangeSetEmm"
#define TTMEM_SYM_BanksByList "_ZN2tt8tt_metal11BankManagerC1ERKNS0_10BufferTypeERKSt6vectorIlSaIlEEmjjmbRKNS1_21AllocatorDependenciesE"
#define TTMEM_SYM_BanksByList66 "_ZN2tt8tt_metal11BankManagerC1ERKNS0_10BufferTypeERKSt6vectorIlSaIlEEmjmbRKNS1_21AllocatorDependenciesE"
#define TTMEM_SYM_BanksByMap "_ZN2tt8tt_metal11BankManagerC1ERKNS0_10BufferTypeE" TTMEM_BANK_MAP "mmjjmbRKNS1_21AllocatorDependenciesE"
#define TTMEM_SYM_BanksByMap66 "_ZN2tt8tt_metal11BankManagerC1ERKNS0_10BufferTypeE" TTMEM_BANK_MAP "mmjmbRKNS1_21AllocatorDependenciesE"
#define TTMEM_SYM_BankCount "_ZNK2tt8tt_metal11BankManager9num_banksEv"
#define TTMEM_SYM_MirrorAllocate "_ZN2tt8tt_metal11BankManager14mark_allocatedEN4ttsl10StrongTypeIjNS0_14AllocatorIDTagEEEmm"
#define TTMEM_SYM_MirrorFree "_ZN2tt8tt_metal11BankManager16mark_deallocatedEN4ttsl10StrongTypeIjNS0_14AllocatorIDTagEEEm"
#define TTMEM_SYM_AllocateBuffer "_ZN2tt8tt_metal13AllocatorImpl15allocate_bufferEPNS0_6BufferE"
#define TTMEM_SYM_BufferSize "_ZNK2tt8tt_metal6Buffer4sizeEv"

#define TTMEM_SYM_MeshOpen "_ZN2tt8tt_metal11distributed14MeshDeviceImpl15initialize_implEPNS1_10MeshDeviceEhmmm" TTMEM_STD_SPAN "b"
#define TTMEM_SYM_MeshClose "_ZN2tt8tt_metal11distributed14MeshDeviceImpl10close_implEPNS1_10MeshDeviceE"
#define TTMEM_SYM_MeshChips "_ZNK2tt8tt_metal11distributed14MeshDeviceImpl14get_device_idsEv"
#define TTMEM_SYM_MeshDevices "_ZNK2tt8tt_metal11distributed14MeshDeviceImpl11get_devicesEv"
#define TTMEM_SYM_DeviceCreate "_ZN2tt8tt_metal6DeviceC1EPNS0_8MetalEnvEPNS0_12MetalContextEihmm" TTMEM_STD_SPAN "bjjm"
#define TTMEM_SYM_DeviceCreate66 "_ZN2tt8tt_metal6DeviceC1Eihmm" TTMEM_STD_SPAN "bjjm"
#define TTMEM_SYM_DeviceOpen "_ZN2tt8tt_metal6Device10initializeEhmmm" TTMEM_STD_SPAN "b"
#define TTMEM_SYM_DeviceClose "_ZN2tt8tt_metal6Device5closeEv"
#define TTMEM_SYM_SubDevicesCreate "_ZN2tt8tt_metal16SubDeviceManagerC1ESt4spanIKNS0_9SubDeviceELm18446744073709551615EEmPNS0_7IDeviceE"
#define TTMEM_SYM_SubDevicesDestroy "_ZN2tt8tt_metal16SubDeviceManagerD1Ev"

#define TTMEM_SYM_ContextCluster "_ZN2tt8tt_metal12MetalContext11get_clusterEv"
#define TTMEM_SYM_Descriptor "_ZNK2tt7Cluster16get_cluster_descEv"
#define TTMEM_SYM_ClusterType "_ZN2tt7Cluster34get_cluster_type_from_cluster_descERKNS_4llrt14RunTimeOptionsEPKNS_3umd17ClusterDescriptorE"
#define TTMEM_SYM_Environment "_ZNK2tt8tt_metal8MetalEnv14get_descriptorEv"
#define TTMEM_SYM_MockMode "_ZN2tt8tt_metal12experimental23is_mock_mode_registeredEv"
#define TTMEM_SYM_UniqueIds "_ZNK2tt3umd17ClusterDescriptor19get_chip_unique_idsEv"
#define TTMEM_SYM_DescriptorText "_ZNK2tt3umd17ClusterDescriptor9serializeB5cxx11Ev"
#define TTMEM_SYM_Gateway "_ZN2tt3umd17ClusterDescriptor29get_closest_mmio_capable_chipEi"

#define TTMEM_SYM_LayOutCircular "_ZN2tt8tt_metal6detail11ProgramImpl25allocate_circular_buffersEPKNS0_7IDeviceE"
#define TTMEM_SYM_LayOutDataflow "_ZN2tt8tt_metal6detail11ProgramImpl25allocate_dataflow_buffersEPKNS0_7IDeviceE"
#define TTMEM_SYM_PlaceCircular "_ZN2tt8tt_metal12GraphTracker17track_allocate_cbERKNS0_12CoreRangeSetEmmbPKNS0_7IDeviceE"
#define TTMEM_SYM_PlaceDataflow "_ZN2tt8tt_metal6detail11ProgramImpl23CircularBufferAllocator12mark_addressEmmm"
#define TTMEM_SYM_CheckCircular "_ZN2tt8tt_metal6detail11ProgramImpl31validate_circular_buffer_regionEPKNS0_7IDeviceE"
#define TTMEM_SYM_CheckDataflow "_ZN2tt8tt_metal6detail11ProgramImpl31validate_dataflow_buffer_regionEPKNS0_7IDeviceE"
#define TTMEM_SYM_Prepare "_ZN2tt8tt_metal6detail11ProgramImpl20compile_and_allocateEPNS0_7IDeviceEb"
#define TTMEM_SYM_Compile "_ZN2tt8tt_metal6detail11ProgramImpl7compileEPNS0_7IDeviceEb"
#define TTMEM_SYM_ProgramDestroy "_ZN2tt8tt_metal6detail11ProgramImplD1Ev"
#define TTMEM_SYM_CompileWorkload "_ZN2tt8tt_metal11distributed16MeshWorkloadImpl7compileEPNS1_10MeshDeviceE"
#define TTMEM_SYM_MakeError "_ZNSt13runtime_errorC1ERK" TTMEM_STD_STRING

#define TTMEM_SYM_AllocateTensor "_ZN2tt8tt_metal11tensor_impl22allocate_device_bufferEPNS0_11distributed10MeshDeviceERKNS0_10TensorSpecE"
#define TTMEM_SYM_ProgramCache "_ZN2tt8tt_metal11distributed10MeshDevice17get_program_cacheEv"
#define TTMEM_SYM_LoadBinaries "_ZN2tt8tt_metal11distributed16MeshWorkloadImpl13load_binariesERNS1_16MeshCommandQueueE"

#define TTMEM_SYM_MakeOutput "_ZN4ttnn20create_device_tensorERKN2tt8tt_metal10TensorSpecEPNS1_11distributed10MeshDeviceESt8optionalINS1_14TensorTopologyEE"
#define TTMEM_SYM_MakeOutput75 "_ZN2tt8tt_metal20create_device_tensorERKNS0_10TensorSpecEPNS0_11distributed10MeshDeviceESt8optionalINS0_14TensorTopologyEE"
#define TTMEM_SYM_MakeOutput66 "_ZN2tt8tt_metal20create_device_tensorERKNS0_10TensorSpecEPNS0_7IDeviceE"
#define TTMEM_SYM_ShapeView "_ZNK2tt8tt_metal9ShapeBase4viewEv"
#define TTMEM_SYM_BufferCores "_ZNK2tt8tt_metal6Buffer9num_coresEv"
#define TTMEM_SYM_DataType "_ZNK2tt8tt_metal12TensorLayout13get_data_typeEv"
#define TTMEM_SYM_PageLayout "_ZNK2tt8tt_metal12TensorLayout10get_layoutEv"
#define TTMEM_SYM_MemoryConfig "_ZNK2tt8tt_metal12TensorLayout17get_memory_configEv"
#define TTMEM_SYM_MemoryLayout "_ZNK2tt8tt_metal12MemoryConfig13memory_layoutEv"
#define TTMEM_SYM_BufferType "_ZNK2tt8tt_metal12MemoryConfig11buffer_typeEv"
#define TTMEM_SYM_IsDram "_ZNK2tt8tt_metal12MemoryConfig7is_dramEv"
#define TTMEM_SYM_AllocateOnMesh "_ZN2tt8tt_metal44allocate_mesh_tensor_on_device_with_topologyERNS0_11distributed10MeshDeviceENS0_10TensorSpecENS0_14TensorTopologyE"
#define TTMEM_SYM_SetTopology "_ZN2tt8tt_metal22update_tensor_topologyERNS0_10MeshTensorENS0_14TensorTopologyE"
#define TTMEM_SYM_Topology "_ZN2tt8tt_metal19get_tensor_topologyERKNS0_10MeshTensorE"
#define TTMEM_SYM_MeshOfTensor "_ZNK2tt8tt_metal10MeshTensor6deviceEv"
#define TTMEM_SYM_MeshBufferOfTensor "_ZNK2tt8tt_metal10MeshTensor11mesh_bufferEv"
#define TTMEM_SYM_BackingBuffer "_ZNK2tt8tt_metal11distributed10MeshBuffer18get_backing_bufferEv"
#define TTMEM_SYM_BufferAddress "_ZNK2tt8tt_metal6Buffer7addressEv"
#define TTMEM_SYM_ConfigOfMeshTensor "_ZNK2tt8tt_metal10MeshTensor13memory_configEv"
#define TTMEM_SYM_IsAllocated "_ZNK4ttnn6Tensor12is_allocatedEv"
#define TTMEM_SYM_IsAllocated75 "_ZNK2tt8tt_metal6Tensor12is_allocatedEv"
#define TTMEM_SYM_StorageType "_ZNK4ttnn6Tensor12storage_typeEv"
#define TTMEM_SYM_StorageType75 "_ZNK2tt8tt_metal6Tensor12storage_typeEv"
#define TTMEM_SYM_BufferOfTensor "_ZNK4ttnn6Tensor6bufferEv"
#define TTMEM_SYM_BufferOfTensor75 "_ZNK2tt8tt_metal6Tensor6bufferEv"
#define TTMEM_SYM_SpecOfTensor "_ZNK4ttnn6Tensor11tensor_specEv"
#define TTMEM_SYM_SpecOfTensor75 "_ZNK2tt8tt_metal6Tensor11tensor_specEv"
#define TTMEM_SYM_MakeView "_ZN4ttnn6TensorC1ENS_13DeviceStorageE"
#define TTMEM_SYM_MakeView75 "_ZN2tt8tt_metal6TensorC1ENS0_13DeviceStorageE"
#define TTMEM_SYM_ConfigOfTensor "_ZNK4ttnn6Tensor13memory_configEv"
#define TTMEM_SYM_ConfigOfTensor75 "_ZNK2tt8tt_metal6Tensor13memory_configEv"

#define TTMEM_QUEUE "_ZN2tt8tt_metal11distributed20MeshCommandQueueBase"
#define TTMEM_SYM_ReadShards TTMEM_QUEUE "26enqueue_read_shards_nolockERKSt6vectorINS1_17ShardDataTransferESaIS4_EERKSt10shared_ptrINS1_10MeshBufferEEbS3_INS0_9MemoryPinESaISE_EE"
#define TTMEM_SYM_ReadShards66 TTMEM_QUEUE "26enqueue_read_shards_nolockERKSt6vectorINS1_17ShardDataTransferESaIS4_EERKSt10shared_ptrINS1_10MeshBufferEEb"
#define TTMEM_SYM_WriteShards TTMEM_QUEUE "27enqueue_write_shards_nolockERNS1_10MeshBufferERKSt6vectorINS1_17ShardDataTransferESaIS6_EEbPKNS0_12CoreRangeSetE"
#define TTMEM_SYM_WriteShards66 TTMEM_QUEUE "27enqueue_write_shards_nolockERKSt10shared_ptrINS1_10MeshBufferEERKSt6vectorINS1_17ShardDataTransferESaIS9_EEb"
#define TTMEM_SYM_ReferenceBuffer "_ZNK2tt8tt_metal11distributed10MeshBuffer20get_reference_bufferEv"
#define TTMEM_SYM_MeshOfBuffer "_ZNK2tt8tt_metal11distributed10MeshBuffer6deviceEv"
#define TTMEM_SYM_DeviceOfTensor "_ZNK4ttnn6Tensor6deviceEv"
#define TTMEM_SYM_DeviceOfTensor75 "_ZNK2tt8tt_metal6Tensor6deviceEv"
#define TTMEM_SYM_Deallocate "_ZN4ttnn6Tensor10deallocateEb"
#define TTMEM_SYM_Deallocate75 "_ZN2tt8tt_metal6Tensor10deallocateEb"
#define TTMEM_SYM_StoreOfTensor "_ZNK4ttnn6Tensor11mesh_bufferEv"
#define TTMEM_SYM_StoreOfTensor75 "_ZNK2tt8tt_metal6Tensor11mesh_bufferEv"

#define TTMEM_SYM_Enqueue "_ZN2tt8tt_metal11distributed19EnqueueMeshWorkloadERNS1_16MeshCommandQueueERNS1_12MeshWorkloadEb"
#define TTMEM_SYM_AddProgram "_ZN2tt8tt_metal11distributed16MeshWorkloadImpl11add_programERKNS1_19MeshCoordinateRangeEONS0_7ProgramE"
#define TTMEM_SYM_RangeStart "_ZNK2tt8tt_metal11distributed19MeshCoordinateRange11start_coordEv"
#define TTMEM_SYM_RangeEnd "_ZNK2tt8tt_metal11distributed19MeshCoordinateRange9end_coordEv"
#define TTMEM_SYM_Coordinates "_ZNK2tt8tt_metal11distributed14MeshCoordinate6coordsEv"
#define TTMEM_SYM_MeshShape "_ZNK2tt8tt_metal11distributed10MeshDevice5shapeEv"
#define TTMEM_SYM_ChipsInOrder "_ZNK2tt8tt_metal11distributed10MeshDevice14get_device_idsEv"
#define TTMEM_SYM_CoreRanges "_ZNK2tt8tt_metal12CoreRangeSet6rangesEv"

#define TTMEM_TRACE_ID "RKN4ttsl10StrongTypeIjNS1_14MeshTraceIdTagEEE"
#define TTMEM_SYM_BeginTrace "_ZN2tt8tt_metal11distributed14MeshDeviceImpl16begin_mesh_traceEh" TTMEM_TRACE_ID
#define TTMEM_SYM_EndTrace "_ZN2tt8tt_metal11distributed14MeshDeviceImpl14end_mesh_traceEh" TTMEM_TRACE_ID
#define TTMEM_SYM_ReplayTrace "_ZN2tt8tt_metal11distributed14MeshDeviceImpl17replay_mesh_traceEh" TTMEM_TRACE_ID "b"
#define TTMEM_SYM_ReleaseTrace "_ZN2tt8tt_metal11distributed14MeshDeviceImpl18release_mesh_traceE" TTMEM_TRACE_ID
#define TTMEM_SYM_TraceBytes "_ZNK2tt8tt_metal11distributed14MeshDeviceImpl22get_trace_buffers_sizeEv"
#define TTMEM_SYM_CheckedTraceBytes "_ZNK2tt8tt_metal11distributed10MeshDevice22get_trace_buffers_sizeEv"
#define TTMEM_SYM_EnterCorruptible "_ZN2tt8tt_metal11distributed24trace_allocation_tracker33push_corruptible_allocation_scopeEPNS1_10MeshDeviceE"
#define TTMEM_SYM_LeaveCorruptible "_ZN2tt8tt_metal11distributed24trace_allocation_tracker32pop_corruptible_allocation_scopeEPNS1_10MeshDeviceE"

#define TTMEM_SYM_ReadMover "_ZN2tt8tt_metal18DataMovementKernel13read_binariesEPNS0_7IDeviceERK" TTMEM_STD_STRING
#define TTMEM_SYM_ReadCompute "_ZN2tt8tt_metal13ComputeKernel13read_binariesEPNS0_7IDeviceERK" TTMEM_STD_STRING
#define TTMEM_SYM_ReadEthernet "_ZN2tt8tt_metal14EthernetKernel13read_binariesEPNS0_7IDeviceERK" TTMEM_STD_STRING
#define TTMEM_SYM_ReadDram "_ZN2tt8tt_metal10DramKernel13read_binariesEPNS0_7IDeviceERK" TTMEM_STD_STRING
#define TTMEM_SYM_ReadMover68 "_ZN2tt8tt_metal18DataMovementKernel13read_binariesEPNS0_7IDeviceE"
#define TTMEM_SYM_ReadCompute68 "_ZN2tt8tt_metal13ComputeKernel13read_binariesEPNS0_7IDeviceE"
#define TTMEM_SYM_ReadEthernet68 "_ZN2tt8tt_metal14EthernetKernel13read_binariesEPNS0_7IDeviceE"
#define TTMEM_SYM_LoadBinary "_ZN2tt4llrt15get_risc_binaryERK" TTMEM_STD_STRING "N6ll_api6memory7LoadingERKSt8functionIFvRSA_EE"
#define TTMEM_SYM_BinarySpans "_ZNK6ll_api6memory13process_spansERKSt8functionIFvN9__gnu_cxx17__normal_iteratorIPKjSt6vectorIjSaIjEEEEmjEE"

#define TTMEM_SYM_Context "_ZN2tt8tt_metal12MetalContext8instanceEN4ttsl10StrongTypeIiNS0_12ContextIdTagEEE"
#define TTMEM_SYM_Context66 "_ZN2tt8tt_metal12MetalContext8instanceEv"
#define TTMEM_SYM_Contexts "_ZN2tt8tt_metal11g_instancesE"
#define TTMEM_SYM_ContextEnvironment "_ZN2tt8tt_metal12MetalContext7get_envEv"
#define TTMEM_SYM_GuardStatic "__cxa_guard_acquire"
#define TTMEM_SYM_DefaultOpenDevice "_ZN2tt8tt_metal6detail15GetActiveDeviceEi"
#define TTMEM_SYM_IsDeviceOpen "_ZNK2tt8tt_metal13DeviceManager16is_device_activeEi"
#define TTMEM_SYM_DeviceById "_ZNK2tt8tt_metal13DeviceManager10get_deviceEi"
#define TTMEM_SYM_Board "_ZNK2tt7Cluster14get_board_typeEi"
#define TTMEM_SYM_DescribedBoard "_ZNK2tt3umd17ClusterDescriptor14get_board_typeEi"
#define TTMEM_SYM_MeshOfDevice "_ZN2tt8tt_metal6Device15get_mesh_deviceEv"
#define TTMEM_SYM_ParentMesh "_ZNK2tt8tt_metal11distributed10MeshDevice15get_parent_meshEv"
#define TTMEM_SYM_Submeshes "_ZNK2tt8tt_metal11distributed10MeshDevice13get_submeshesEv"
#define TTMEM_SYM_IsMeshOpen "_ZNK2tt8tt_metal11distributed10MeshDevice14is_initializedEv"
#define TTMEM_SYM_MeshTable "_ZTVN2tt8tt_metal11distributed14MeshDeviceImplE"
#define TTMEM_SYM_CachedPrograms "_ZN2tt8tt_metal11distributed10MeshDevice25num_program_cache_entriesEv"
#define TTMEM_SYM_AllocatorOfDevice "_ZNK2tt8tt_metal6Device14allocator_implEv"
#define TTMEM_SYM_AllocatorOfMesh "_ZNK2tt8tt_metal11distributed10MeshDevice14allocator_implEv"
#define TTMEM_SYM_DefaultSubDevices "_ZNK2tt8tt_metal23SubDeviceManagerTracker30get_default_sub_device_managerEv"
#define TTMEM_SYM_ManagersDestroy "_ZN2tt8tt_metal23SubDeviceManagerTrackerD1Ev"
#define TTMEM_SYM_AllocatorDestroy "_ZN2tt8tt_metal13AllocatorImplD1Ev"
#define TTMEM_SYM_AllocatorBaseDestroy "_ZN2tt8tt_metal13AllocatorImplD2Ev"
#define TTMEM_SYM_AllocatorCreate "_ZN2tt8tt_metal13AllocatorImplC1ERKNS0_15AllocatorConfigE"
#define TTMEM_SYM_AllocatorConfig "_ZNK2tt8tt_metal13AllocatorImpl10get_configEv"
#define TTMEM_SYM_ArenaCreate "_ZN2tt8tt_metal17PersistentL1ArenaC1EmmRKNS0_12CoreRangeSetE"
#define TTMEM_SYM_ArenaBlocks "_ZNK2tt8tt_metal17PersistentL1Arena15occupied_rangesEv"
#define TTMEM_SYM_BanksOfKind "_ZNK2tt8tt_metal13AllocatorImpl13get_num_banksERKNS0_10BufferTypeE"
#define TTMEM_SYM_StatisticsOfKind "_ZNK2tt8tt_metal13AllocatorImpl14get_statisticsERKNS0_10BufferTypeE"
#define TTMEM_SYM_ListBlocks "_ZNK2tt8tt_metal9allocator11FreeListOpt19allocated_addressesEv"

// X(name, feature, use, role). A feature works if each of its roles has at least one spelling present; a
// symbol with no role only adds detail. A number in a name is the last release that spells it so.
#define TTMEM_SYMBOLS(X)                                                                  \
  X(ListCreate, kBuffers, kHooked, "FreeListOpt constructor")                             \
  X(ListAllocate, kBuffers, kHooked, "FreeListOpt::allocate")                             \
  X(ListAllocateAt, kBuffers, kHooked, "FreeListOpt::allocate_at_address")                \
  X(ListFree, kBuffers, kHooked, "FreeListOpt::deallocate")                               \
  X(ListClear, kBuffers, kHooked, "FreeListOpt::clear")                                   \
  X(ListShrink, kBuffers, kHooked, "")                                                    \
  X(ListReset, kBuffers, kHooked, "")                                                     \
  X(ListStatistics, kBuffers, kHooked, "")                                                \
  X(ArenaAllocate, kBuffers, kHooked, "")                                                 \
  X(BanksByList, kBuffers, kHooked, "BankManager constructor for DRAM")                   \
  X(BanksByList66, kBuffers, kHooked, "BankManager constructor for DRAM")                 \
  X(BanksByMap, kBuffers, kHooked, "BankManager constructor for L1")                      \
  X(BanksByMap66, kBuffers, kHooked, "BankManager constructor for L1")                    \
  X(BankCount, kBuffers, kCalled, "BankManager::num_banks")                               \
  X(MirrorAllocate, kBuffers, kHooked, "")                                                \
  X(MirrorFree, kBuffers, kHooked, "")                                                    \
  X(MeshOpen, kBuffers, kHooked, "MeshDeviceImpl::initialize_impl")                       \
  X(MeshClose, kBuffers, kHooked, "MeshDeviceImpl::close_impl")                           \
  X(MeshChips, kBuffers, kCalled, "MeshDeviceImpl::get_device_ids")                       \
  X(DeviceCreate, kDevices, kHooked, "Device constructor")                                \
  X(DeviceCreate66, kDevices, kHooked, "Device constructor")                              \
  X(DeviceOpen, kDevices, kHooked, "Device::initialize")                                  \
  X(DeviceClose, kDevices, kHooked, "Device::close")                                      \
  X(SubDevicesCreate, kDevices, kHooked, "")                                              \
  X(SubDevicesDestroy, kDevices, kHooked, "")                                             \
  X(ContextCluster, kChips, kCalled, "MetalContext::get_cluster")                         \
  X(Descriptor, kChips, kCalled, "Cluster::get_cluster_desc")                             \
  X(ClusterType, kChips, kHooked, "Cluster::get_cluster_desc")                            \
  X(MockMode, kChips, kCalled, "")                                                        \
  X(Environment, kChips, kCalled, "")                                                     \
  X(MeshDevices, kChips, kCalled, "")                                                     \
  X(UniqueIds, kChips, kCalled, "ClusterDescriptor::get_chip_unique_ids")                 \
  X(DescriptorText, kChips, kCalled, "ClusterDescriptor::serialize")                      \
  X(Gateway, kChips, kCalled, "")                                                         \
  X(BufferSize, kRequestedSizes, kCalled, "Buffer::size")                                 \
  X(AllocateBuffer, kFailures, kHooked, "AllocatorImpl::allocate_buffer")                 \
  X(CheckCircular, kFailures, kHooked, "ProgramImpl::validate_circular_buffer_region")    \
  X(ListHoles, kFailures, kHooked, "")                                                    \
  X(CheckDataflow, kFailures, kHooked, "")                                                \
  X(CompileWorkload, kFailures, kHooked, "")                                              \
  X(MakeError, kFailures, kCalled, "")                                                    \
  X(AllocateTensor, kRoles, kHooked, "tensor_impl::allocate_device_buffer")               \
  X(ProgramCache, kRoles, kHooked, "MeshDevice::get_program_cache")                       \
  X(LoadBinaries, kRoles, kHooked, "MeshWorkloadImpl::load_binaries")                     \
  X(MakeOutput, kOps, kHooked, "create_device_tensor")                                    \
  X(MakeOutput75, kOps, kHooked, "create_device_tensor")                                  \
  X(MakeOutput66, kOps, kHooked, "create_device_tensor")                                  \
  X(ShapeView, kShapes, kCalled, "ShapeBase::view")                                       \
  X(BufferCores, kShapes, kCalled, "")                                                    \
  X(DataType, kTensorTypes, kCalled, "TensorLayout::get_data_type")                       \
  X(PageLayout, kTensorTypes, kCalled, "TensorLayout::get_layout")                        \
  X(MemoryConfig, kTensorTypes, kCalled, "TensorLayout::get_memory_config")               \
  X(MemoryLayout, kTensorTypes, kCalled, "MemoryConfig::memory_layout")                   \
  X(AllocateOnMesh, kPlacements, kHooked, "allocate_mesh_tensor_on_device_with_topology") \
  X(SetTopology, kPlacements, kHooked, "update_tensor_topology")                          \
  X(Topology, kPlacements, kCalled, "get_tensor_topology")                                \
  X(MeshOfTensor, kPlacements, kCalled, "MeshTensor::device")                             \
  X(MeshBufferOfTensor, kPlacements, kCalled, "MeshTensor::mesh_buffer")                  \
  X(ConfigOfMeshTensor, kPlacements, kCalled, "MeshTensor::memory_config")                \
  X(BackingBuffer, kPlacements, kCalled, "MeshBuffer::get_backing_buffer")                \
  X(BufferType, kPlacements, kCalled, "MemoryConfig::buffer_type")                        \
  X(BufferAddress, kInputs, kCalled, "Buffer::address")                                   \
  X(IsDram, kInputs, kCalled, "MemoryConfig::is_dram")                                    \
  X(IsAllocated, kInputs, kHooked, "Tensor::is_allocated")                                \
  X(IsAllocated75, kInputs, kHooked, "Tensor::is_allocated")                              \
  X(StorageType, kInputs, kCalled, "Tensor::storage_type")                                \
  X(StorageType75, kInputs, kCalled, "Tensor::storage_type")                              \
  X(BufferOfTensor, kInputs, kCalled, "Tensor::buffer")                                   \
  X(BufferOfTensor75, kInputs, kCalled, "Tensor::buffer")                                 \
  X(ConfigOfTensor, kInputs, kCalled, "Tensor::memory_config")                            \
  X(ConfigOfTensor75, kInputs, kCalled, "Tensor::memory_config")                          \
  X(SpecOfTensor, kInputs, kCalled, "Tensor::tensor_spec")                                \
  X(SpecOfTensor75, kInputs, kCalled, "Tensor::tensor_spec")                              \
  X(MakeView, kInputs, kHooked, "")                                                       \
  X(MakeView75, kInputs, kHooked, "")                                                     \
  X(ReadShards, kUses, kHooked, "enqueue_read_shards_nolock")                             \
  X(ReadShards66, kUses, kHooked, "enqueue_read_shards_nolock")                           \
  X(WriteShards, kUses, kHooked, "enqueue_write_shards_nolock")                           \
  X(WriteShards66, kUses, kHooked, "enqueue_write_shards_nolock")                         \
  X(ReferenceBuffer, kUses, kCalled, "MeshBuffer::get_reference_buffer")                  \
  X(MeshOfBuffer, kUses, kCalled, "MeshBuffer::device")                                   \
  X(DeviceOfTensor, kUses, kCalled, "Tensor::device")                                     \
  X(DeviceOfTensor75, kUses, kCalled, "Tensor::device")                                   \
  X(Deallocate, kUses, kHooked, "Tensor::deallocate")                                     \
  X(Deallocate75, kUses, kHooked, "Tensor::deallocate")                                   \
  X(StoreOfTensor, kUses, kCalled, "Tensor::mesh_buffer")                                 \
  X(StoreOfTensor75, kUses, kCalled, "Tensor::mesh_buffer")                               \
  X(Enqueue, kLaunches, kHooked, "EnqueueMeshWorkload")                                   \
  X(AddProgram, kLaunches, kHooked, "MeshWorkloadImpl::add_program")                      \
  X(RangeStart, kLaunches, kCalled, "")                                                   \
  X(RangeEnd, kLaunches, kCalled, "")                                                     \
  X(Coordinates, kLaunches, kCalled, "")                                                  \
  X(MeshShape, kLaunches, kCalled, "")                                                    \
  X(ChipsInOrder, kLaunches, kCalled, "")                                                 \
  X(CoreRanges, kLaunches, kCalled, "")                                                   \
  X(BeginTrace, kTraces, kHooked, "MeshDeviceImpl::begin_mesh_trace")                     \
  X(EndTrace, kTraces, kHooked, "MeshDeviceImpl::end_mesh_trace")                         \
  X(ReplayTrace, kTraces, kHooked, "MeshDeviceImpl::replay_mesh_trace")                   \
  X(ReleaseTrace, kTraces, kHooked, "")                                                   \
  X(TraceBytes, kTraces, kCalled, "")                                                     \
  X(CheckedTraceBytes, kTraces, kHooked, "")                                              \
  X(EnterCorruptible, kTraces, kHooked, "")                                               \
  X(LeaveCorruptible, kTraces, kHooked, "")                                               \
  X(LayOutCircular, kProgramBuffers, kHooked, "ProgramImpl::allocate_circular_buffers")   \
  X(PlaceCircular, kProgramBuffers, kHooked, "GraphTracker::track_allocate_cb")           \
  X(ProgramDestroy, kProgramBuffers, kHooked, "ProgramImpl destructor")                   \
  X(LayOutDataflow, kProgramBuffers, kHooked, "")                                         \
  X(PlaceDataflow, kProgramBuffers, kHooked, "")                                          \
  X(Prepare, kProgramBuffers, kHooked, "")                                                \
  X(Context, kLateStart, kCalled, "")                                                     \
  X(Context66, kLateStart, kCalled, "MetalContext::instance")                             \
  X(Contexts, kLateStart, kCalled, "MetalContext::instance")                              \
  X(ContextEnvironment, kLateStart, kCalled, "")                                          \
  X(GuardStatic, kLateStart, kCalled, "")                                                 \
  X(DefaultOpenDevice, kLateStart, kCalled, "GetActiveDevice")                            \
  X(IsDeviceOpen, kLateStart, kCalled, "DeviceManager::is_device_active")                 \
  X(DeviceById, kLateStart, kCalled, "DeviceManager::get_device")                         \
  X(Board, kLateStart, kCalled, "")                                                       \
  X(DescribedBoard, kLateStart, kCalled, "")                                              \
  X(MeshOfDevice, kLateStart, kCalled, "Device::get_mesh_device")                         \
  X(ParentMesh, kLateStart, kCalled, "MeshDevice::get_parent_mesh")                       \
  X(Submeshes, kLateStart, kCalled, "MeshDevice::get_submeshes")                          \
  X(IsMeshOpen, kLateStart, kCalled, "MeshDevice::is_initialized")                        \
  X(MeshTable, kLateStart, kCalled, "MeshDeviceImpl")                                     \
  X(CachedPrograms, kLateStart, kCalled, "")                                              \
  X(AllocatorOfDevice, kLateStart, kCalled, "Device::allocator_impl")                     \
  X(AllocatorOfMesh, kLateStart, kCalled, "MeshDevice::allocator_impl")                   \
  X(DefaultSubDevices, kLateStart, kCalled, "get_default_sub_device_manager")             \
  X(ManagersDestroy, kLateStart, kHooked, "SubDeviceManagerTracker destructor")           \
  X(AllocatorDestroy, kLateStart, kHooked, "")                                            \
  X(AllocatorBaseDestroy, kLateStart, kHooked, "AllocatorImpl destructor")                \
  X(AllocatorCreate, kLateStart, kCalled, "")                                             \
  X(AllocatorConfig, kLateStart, kCalled, "")                                             \
  X(ArenaCreate, kLateStart, kCalled, "")                                                 \
  X(ArenaBlocks, kLateStart, kCalled, "")                                                 \
  X(BanksOfKind, kLateStart, kCalled, "AllocatorImpl::get_num_banks")                     \
  X(StatisticsOfKind, kLateStart, kCalled, "AllocatorImpl::get_statistics")               \
  X(ListBlocks, kLateStart, kCalled, "FreeListOpt::allocated_addresses")                  \
  X(Compile, kKernels, kHooked, "ProgramImpl::compile")                                   \
  X(ReadMover, kKernels, kHooked, "DataMovementKernel::read_binaries")                    \
  X(ReadMover68, kKernels, kHooked, "DataMovementKernel::read_binaries")                  \
  X(ReadCompute, kKernels, kHooked, "ComputeKernel::read_binaries")                       \
  X(ReadCompute68, kKernels, kHooked, "ComputeKernel::read_binaries")                     \
  X(ReadEthernet, kKernels, kHooked, "EthernetKernel::read_binaries")                     \
  X(ReadEthernet68, kKernels, kHooked, "EthernetKernel::read_binaries")                   \
  X(ReadDram, kKernels, kHooked, "")                                                      \
  X(LoadBinary, kKernels, kHooked, "llrt::get_risc_binary")                               \
  X(BinarySpans, kKernels, kCalled, "ll_api::memory::process_spans")
// clang-format on

namespace ttmem::tracker {

inline constexpr std::string_view kRuntimeLibrary = "libtt_metal.so";

enum class Feature {
  kBuffers,
  kDevices,
  kChips,
  kFailures,
  kProgramBuffers,
  kKernels,
  kTraces,
  kRoles,
  kRequestedSizes,
  kLaunches,
  kOps,
  kShapes,
  kTensorTypes,
  kPlacements,
  kInputs,
  kUses,
  kLateStart,
};

struct FeatureInfo {
  Feature feature;
  std::string_view purpose;
  bool expected;  // Every supported release has it, so its absence deserves a warning.
};

inline constexpr std::array<FeatureInfo, 17> kFeatures = {{
    {Feature::kBuffers, "buffers", true},
    {Feature::kDevices, "buffers outside a mesh", true},
    {Feature::kChips, "chip identities", true},
    {Feature::kFailures, "failures", true},
    {Feature::kProgramBuffers, "program buffers", true},
    {Feature::kKernels, "kernels", true},
    {Feature::kTraces, "traces", true},
    {Feature::kRoles, "roles of buffers", false},
    {Feature::kRequestedSizes, "requested sizes", false},
    {Feature::kLaunches, "launches", true},
    {Feature::kOps, "ops of buffers", false},
    {Feature::kShapes, "shapes", false},
    {Feature::kTensorTypes, "dtypes and layouts", false},
    {Feature::kPlacements, "placements on a mesh", false},
    {Feature::kInputs, "inputs of failing calls", false},
    {Feature::kUses, "uses of tensors", false},
    {Feature::kLateStart, "jobs that are running already", false},
}};

enum class Use {
  kHooked,  // Replaced: it needs a relocation in libtt_metal.so or in ttnn's library.
  kCalled,  // Only called: an export of those or of UMD's library is enough.
};

struct SymbolInfo {
  const char* mangled;
  Feature feature;
  Use use;
  std::string_view role;
};

#define TTMEM_ENUMERATE(name, feature, use, role) k##name,
enum class Symbol { TTMEM_SYMBOLS(TTMEM_ENUMERATE) };
#undef TTMEM_ENUMERATE

#define TTMEM_DESCRIBE(name, feature, use, role) \
  SymbolInfo{TTMEM_SYM_##name, Feature::feature, Use::use, role},
inline constexpr std::array kSymbols = {TTMEM_SYMBOLS(TTMEM_DESCRIBE)};
#undef TTMEM_DESCRIBE

// The first role of `feature` that has no spelling for which `present(index into kSymbols)` holds. Empty if
// the feature works.
template <typename Present>
std::string_view MissingRole(Feature feature, Present present) {
  for (const SymbolInfo& needed : kSymbols) {
    if (needed.feature != feature || needed.role.empty()) continue;
    bool found = false;
    for (size_t i = 0; i < kSymbols.size(); ++i)
      found = found || (kSymbols[i].role == needed.role && present(i));
    if (!found) return needed.role;
  }
  return {};
}

}  // namespace ttmem::tracker
