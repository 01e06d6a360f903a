//! Runs compute shaders on lavapipe, Mesa's software Vulkan driver.

#![allow(unsafe_code, reason = "Vulkan is a C API")]

use std::sync::{LazyLock, Mutex, PoisonError};

use ash::prelude::VkResult;
use ash::vk;

/// The buffer's length, and the size of the one workgroup that runs.
pub const ELEMENTS: usize = 64;

/// Runs a shader on a storage buffer at set 0, binding 0, and returns the buffer's new contents.
pub fn run(module: &[u8], input: &[u32]) -> Vec<u32> {
    static DRIVER: LazyLock<Mutex<Driver>> = LazyLock::new(|| Mutex::new(Driver::new().unwrap()));
    let driver = DRIVER.lock().unwrap_or_else(PoisonError::into_inner);
    driver.run(&crate::tools::words(module), input).unwrap()
}

/// A device and its one buffer, which live until the process ends.
struct Driver {
    _library: ash::Entry,
    device: ash::Device,
    memory: vk::DeviceMemory,
    layout: vk::PipelineLayout,
    set: vk::DescriptorSet,
    commands: vk::CommandBuffer,
}

impl Driver {
    fn new() -> VkResult<Self> {
        // SAFETY: the system's Vulkan loader is sound to load, and `Self` keeps it loaded.
        let library = unsafe { ash::Entry::load() }.expect("libvulkan1 is installed");
        let device = open_device(&library)?;
        let (buffer, memory) = create_buffer(&device)?;
        let (layout, set) = bind_buffer(&device, buffer)?;
        let pool = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER);
        // SAFETY: the device is live and has queue family 0.
        let commands = unsafe {
            let request = vk::CommandBufferAllocateInfo::default()
                .command_pool(device.create_command_pool(&pool, None)?)
                .command_buffer_count(1);
            device.allocate_command_buffers(&request)?[0]
        };
        Ok(Self {
            _library: library,
            device,
            memory,
            layout,
            set,
            commands,
        })
    }

    fn run(&self, code: &[u32], input: &[u32]) -> VkResult<Vec<u32>> {
        assert_eq!(input.len(), ELEMENTS);
        let (device, flags) = (&self.device, vk::MemoryMapFlags::empty());
        // SAFETY: callers validate `code`. The mapping holds `ELEMENTS` words, and is touched
        // only while the queue is idle. Nothing is destroyed while in use.
        unsafe {
            let shader = device
                .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(shader)
                .name(c"main");
            let request = vk::ComputePipelineCreateInfo::default()
                .stage(stage)
                .layout(self.layout);
            let pipeline = device
                .create_compute_pipelines(vk::PipelineCache::null(), &[request], None)
                .map_err(|(_, error)| error)?[0];
            let data = device
                .map_memory(self.memory, 0, vk::WHOLE_SIZE, flags)?
                .cast::<u32>();
            data.copy_from(input.as_ptr(), ELEMENTS);
            self.dispatch(pipeline)?;
            let output = std::slice::from_raw_parts(data, ELEMENTS).to_vec();
            device.unmap_memory(self.memory);
            device.destroy_pipeline(pipeline, None);
            device.destroy_shader_module(shader, None);
            Ok(output)
        }
    }

    fn dispatch(&self, pipeline: vk::Pipeline) -> VkResult<()> {
        let (device, commands, point) =
            (&self.device, self.commands, vk::PipelineBindPoint::COMPUTE);
        // SAFETY: all handles are live, and the mutex gives this thread the queue.
        unsafe {
            device.begin_command_buffer(commands, &vk::CommandBufferBeginInfo::default())?;
            device.cmd_bind_pipeline(commands, point, pipeline);
            device.cmd_bind_descriptor_sets(commands, point, self.layout, 0, &[self.set], &[]);
            device.cmd_dispatch(commands, 1, 1, 1);
            device.end_command_buffer(commands)?;
            let (queue, buffers) = (device.get_device_queue(0, 0), [commands]);
            let submission = vk::SubmitInfo::default().command_buffers(&buffers);
            device.queue_submit(queue, &[submission], vk::Fence::null())?;
            device.queue_wait_idle(queue)
        }
    }
}

fn open_device(library: &ash::Entry) -> VkResult<ash::Device> {
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
    let request = vk::InstanceCreateInfo::default().application_info(&application);
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    // SAFETY: the requests outlive the calls, and the instance is never destroyed.
    unsafe {
        let instance = library.create_instance(&request, None)?;
        let is_software = |&device: &vk::PhysicalDevice| {
            instance.get_physical_device_properties(device).device_type
                == vk::PhysicalDeviceType::CPU
        };
        let devices = instance.enumerate_physical_devices()?;
        let lavapipe = devices
            .into_iter()
            .find(is_software)
            .expect("mesa-vulkan-drivers is installed");
        let request = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
        instance.create_device(lavapipe, &request, None)
    }
}

fn create_buffer(device: &ash::Device) -> VkResult<(vk::Buffer, vk::DeviceMemory)> {
    let request = vk::BufferCreateInfo::default()
        .size(4 * ELEMENTS as u64)
        .usage(vk::BufferUsageFlags::STORAGE_BUFFER);
    // SAFETY: the device is live. Lavapipe's only memory type is host-visible and coherent.
    unsafe {
        let buffer = device.create_buffer(&request, None)?;
        let size = device.get_buffer_memory_requirements(buffer).size;
        let request = vk::MemoryAllocateInfo::default().allocation_size(size);
        let memory = device.allocate_memory(&request, None)?;
        device.bind_buffer_memory(buffer, memory, 0)?;
        Ok((buffer, memory))
    }
}

fn bind_buffer(
    device: &ash::Device,
    buffer: vk::Buffer,
) -> VkResult<(vk::PipelineLayout, vk::DescriptorSet)> {
    let kind = vk::DescriptorType::STORAGE_BUFFER;
    let bindings = [vk::DescriptorSetLayoutBinding::default()
        .descriptor_type(kind)
        .descriptor_count(1)
        .stage_flags(vk::ShaderStageFlags::COMPUTE)];
    let sizes = [vk::DescriptorPoolSize {
        ty: kind,
        descriptor_count: 1,
    }];
    let buffers = [vk::DescriptorBufferInfo {
        buffer,
        offset: 0,
        range: vk::WHOLE_SIZE,
    }];
    // SAFETY: the device and buffer are live, and the requests outlive the calls.
    unsafe {
        let request = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        let layouts = [device.create_descriptor_set_layout(&request, None)?];
        let request = vk::DescriptorPoolCreateInfo::default()
            .max_sets(1)
            .pool_sizes(&sizes);
        let request = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(device.create_descriptor_pool(&request, None)?)
            .set_layouts(&layouts);
        let set = device.allocate_descriptor_sets(&request)?[0];
        let write = vk::WriteDescriptorSet::default()
            .dst_set(set)
            .descriptor_type(kind);
        device.update_descriptor_sets(&[write.buffer_info(&buffers)], &[]);
        let request = vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts);
        Ok((device.create_pipeline_layout(&request, None)?, set))
    }
}
