; Some of the kernels of FakeGpu.cpp, for the emulator. Workgroups have 64 threads.

target triple = "amdgcn-amd-amdhsa"

define internal void @multiply_one(ptr addrspace(1) %input, ptr addrspace(1) %weights,
                                   ptr addrspace(1) %output, i32 %count) alwaysinline {
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %first = mul i32 %group, 64
  %i = add i32 %first, %lane
  %inside = icmp slt i32 %i, %count
  br i1 %inside, label %body, label %done
body:
  %input.i = getelementptr float, ptr addrspace(1) %input, i32 %i
  %weights.i = getelementptr float, ptr addrspace(1) %weights, i32 %i
  %output.i = getelementptr float, ptr addrspace(1) %output, i32 %i
  %x = load float, ptr addrspace(1) %input.i
  %w = load float, ptr addrspace(1) %weights.i
  %product = fmul float %x, %w
  store float %product, ptr addrspace(1) %output.i
  br label %done
done:
  ret void
}

define amdgpu_kernel void @multiply(ptr addrspace(1) %input, ptr addrspace(1) %weights,
    ptr addrspace(1) %output, ptr addrspace(1) %status, i32 %count) {
  call void @multiply_one(ptr addrspace(1) %input, ptr addrspace(1) %weights,
                          ptr addrspace(1) %output, i32 %count)
  ret void
}

define amdgpu_kernel void @skip_last(ptr addrspace(1) %input, ptr addrspace(1) %weights,
    ptr addrspace(1) %output, ptr addrspace(1) %status, i32 %count) {
  %fewer = sub i32 %count, 1
  call void @multiply_one(ptr addrspace(1) %input, ptr addrspace(1) %weights,
                          ptr addrspace(1) %output, i32 %fewer)
  ret void
}

define amdgpu_kernel void @fault(ptr addrspace(1) %input, ptr addrspace(1) %weights,
    ptr addrspace(1) %output, ptr addrspace(1) %status, i32 %count) {
  %more = add i32 %count, 1
  call void @multiply_one(ptr addrspace(1) %input, ptr addrspace(1) %weights,
                          ptr addrspace(1) %output, i32 %more)
  ret void
}

define amdgpu_kernel void @fail_assertion(ptr addrspace(1) %input, ptr addrspace(1) %weights,
    ptr addrspace(1) %output, ptr addrspace(1) %status, i32 %count) {
  store i32 2, ptr addrspace(1) %status
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
