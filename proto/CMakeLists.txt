set(generated ${CMAKE_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

# add_messages(NAME [SERVICES] FILES... USES targets...) compiles .proto files into one library.
function(add_messages name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "SERVICES" "" "FILES;USES")
  set(sources)
  foreach(file IN LISTS arg_FILES)
    cmake_path(GET file STEM stem)
    set(output --cpp_out=${generated})
    if(arg_SERVICES)
      set(stem ${stem}.grpc)
      set(output --grpc_out=${generated} --plugin=protoc-gen-grpc=${GRPC_PLUGIN})
    endif()
    add_custom_command(
      OUTPUT ${generated}/proto/${stem}.pb.cc ${generated}/proto/${stem}.pb.h
      COMMAND ${PROTOC} -I${CMAKE_SOURCE_DIR} ${output} ${CMAKE_CURRENT_SOURCE_DIR}/${file}
      DEPENDS ${file})
    list(APPEND sources ${generated}/proto/${stem}.pb.cc)
  endforeach()
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} SYSTEM PUBLIC ${generated})
  target_link_libraries(${name} PUBLIC ${arg_USES})
  target_compile_options(${name} PRIVATE -w)
endfunction()

# The keeper is a small static program, so its messages use the lite runtime, which its user links.
add_messages(proto_keeper FILES keeper.proto)
add_messages(proto_workflow FILES workflow.proto USES lib::protobuf)
add_messages(proto_admin FILES admin.proto USES lib::protobuf)
add_messages(proto_services SERVICES FILES admin.proto USES proto_admin lib::grpc)
add_messages(proto_kernel FILES kernel.proto USES lib::protobuf)
